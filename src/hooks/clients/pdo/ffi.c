/* Reads PDO's objects. Each function expects the class that its parameter names. */

#include "shim.h"

#include "ext/pdo/php_pdo_driver.h"

#define HAS_DRIVER(dbh, name) \
	((dbh)->driver->driver_name_len == sizeof name - 1 && memcmp((dbh)->driver->driver_name, name, sizeof name - 1) == 0)

static zend_object *statement_owner(zend_object *statement)
{
	pdo_stmt_t *inner = OWNER(statement);
#if PHP_VERSION_ID >= 80500
	return inner->database_object_handle;
#else
	return Z_TYPE(inner->database_object_handle) == IS_OBJECT ? Z_OBJ(inner->database_object_handle) : NULL;
#endif
}

zend_object *fs_pdo_statement_owner(zend_object *statement) { return statement_owner(statement); }

/* Takes any object. `classes` are PDO and PDOStatement, neither of which has a parent. */
static zend_always_inline pdo_dbh_t *connection_of(zend_object *object, const uintptr_t *classes)
{
	const zend_class_entry *root = object->ce;
	while (root->parent) {
		root = root->parent;
	}
	if ((uintptr_t) root != classes[0]) {
		object = (uintptr_t) root == classes[1] ? statement_owner(object) : NULL;
		/* The collector may have freed a statement's owner. */
		if (!object || (OBJ_FLAGS(object) & IS_OBJ_FREE_CALLED)) {
			return NULL;
		}
	}
	pdo_dbh_t *dbh = ((pdo_dbh_object_t *) OWNER(object))->inner;
	return dbh && dbh->driver ? dbh : NULL;
}

void *fs_pdo_connection(zend_object *object, const uintptr_t *classes) { return connection_of(object, classes); }

static HashTable *bound_parameters(zend_object *statement)
{
	HashTable *bound = ((pdo_stmt_t *) OWNER(statement))->bound_params;
	return bound ? bound : (HashTable *) &zend_empty_array;
}

/* Gives a parameter's slot, or null after the last. `position` starts at 0. */
zval *fs_pdo_next_parameter(zend_object *statement, HashPosition *position)
{
	HashTable *bound = bound_parameters(statement);
	while (*position < bound->nNumUsed) {
		zval *entry = ZEND_HASH_ELEMENT(bound, (*position)++);
		if (!Z_ISUNDEF_P(entry)) {
			return &((struct pdo_bound_param_data *) Z_PTR_P(entry))->parameter;
		}
	}
	return NULL;
}

void fs_pdo_new_variable(zval *out, zval *value)
{
	ZVAL_NEW_REF(out, value);
	Z_TRY_ADDREF_P(value);
}

/* An execute() that fails between a result's columns and its rows leaves their count without their descriptions. */
void fs_pdo_forget_undescribed_columns(zend_object *statement)
{
	pdo_stmt_t *inner = OWNER(statement);
	if (!inner->columns) {
		inner->column_count = 0;
	}
}

/* The PDO object of a stream that is one of PostgreSQL's large objects, whose data begins with that. */
zval *fs_pdo_large_object_owner(php_stream *stream)
{
	return strcmp(stream->ops->label, "pdo_pgsql lob stream") == 0 ? stream->abstract : NULL;
}

/* Counts a reference to the persistent connection with this id, if there is one, and gives its resource type. */
void *fs_pdo_hold_persistent(const char *id, size_t length, int *type)
{
	zend_resource *entry = zend_hash_str_find_ptr(&EG(persistent_list), id, length);
	if (!entry || entry->type < 0 || !entry->ptr) {
		return NULL;
	}
	*type = entry->type;
	((pdo_dbh_t *) entry->ptr)->refcount++;
	return entry->ptr;
}

void fs_pdo_release_persistent(void *connection, int type)
{
	static const char id[] = "fiber_scheduler:released";
	pdo_dbh_t *dbh = connection;
	if (dbh->refcount > 1) {
		dbh->refcount--;
		return;
	}
	/* Leaving the list is the only way to PDO's destructor. */
	zend_register_persistent_resource(id, sizeof id - 1, dbh, type);
	zend_hash_str_del(&EG(persistent_list), id, sizeof id - 1);
}

static zend_always_inline bool is_in_transaction(pdo_dbh_t *dbh)
{
	if (!dbh->driver || !dbh->driver_data || !dbh->methods) {
		return false;
	}
	return dbh->methods->in_transaction ? dbh->methods->in_transaction(dbh) : dbh->in_txn;
}

void fs_pdo_roll_back(void *connection)
{
	pdo_dbh_t *dbh = connection;
	if (is_in_transaction(dbh) && dbh->methods->rollback) {
		dbh->methods->rollback(dbh);
		dbh->in_txn = false;
	}
}

/* At most one is set. */
typedef struct {
	/* A MYSQL, which is mysqlnd's if the driver depends on that. */
	void *mysql;
	/* A PGconn. */
	void *pgsql;
} fs_pdo_handles;

/* Each driver's data begins with its handle. */
static zend_always_inline fs_pdo_handles handles_of(pdo_dbh_t *dbh)
{
	void **data = dbh ? dbh->driver_data : NULL;
	if (data && HAS_DRIVER(dbh, "mysql")) {
		return (fs_pdo_handles) {.mysql = *data};
	}
	return (fs_pdo_handles) {.pgsql = data && HAS_DRIVER(dbh, "pgsql") ? *data : NULL};
}

fs_pdo_handles fs_pdo_handles_in(void *connection) { return handles_of(connection); }

/* The same in one call with fs_pdo_connection(), as is the next. A query asks these many times. */
fs_pdo_handles fs_pdo_find_handles(zend_object *object, const uintptr_t *classes)
{
	return handles_of(connection_of(object, classes));
}

typedef struct {
	/* If there is one, it must be asked. */
	void *pgsql;
	bool is_in_transaction;
} fs_pdo_status;

fs_pdo_status fs_pdo_find_status(zend_object *object, const uintptr_t *classes)
{
	pdo_dbh_t *dbh = connection_of(object, classes);
	void *pgsql = handles_of(dbh).pgsql;
	return (fs_pdo_status) {pgsql, dbh && !pgsql && is_in_transaction(dbh)};
}

bool fs_pdo_mysql_uses_mysqlnd(void)
{
	zend_module_entry *driver = zend_hash_str_find_ptr(&module_registry, "pdo_mysql", strlen("pdo_mysql"));
	for (const zend_module_dep *other = driver ? driver->deps : NULL; other && other->name; other++) {
		if (strcmp(other->name, "mysqlnd") == 0) {
			return true;
		}
	}
	return false;
}

zend_string *fs_pdo_statement_sql(zend_object *statement) { return ((pdo_stmt_t *) OWNER(statement))->query_string; }

/* Writes the name, or else the position, of the parameter whose slot this is. */
void fs_pdo_parameter_key(zval *slot, zval *out)
{
	struct pdo_bound_param_data *bound = (void *) ((char *) slot - offsetof(struct pdo_bound_param_data, parameter));
	if (bound->name) {
		ZVAL_STR_COPY(out, bound->name);
	} else {
		ZVAL_LONG(out, bound->paramno);
	}
}

/* What errorCode() gives. A query() that failed leaves its statement there for that. */
char *fs_pdo_error_state(void *connection)
{
	pdo_dbh_t *dbh = connection;
	return dbh->query_stmt ? dbh->query_stmt->error_code : dbh->error_code;
}

/* Writes an array that ends with the driver's code and message, if it has any. */
void fs_pdo_error_details(void *connection, zval *out)
{
	pdo_dbh_t *dbh = connection;
	array_init(out);
	if (dbh->driver_data && dbh->methods && dbh->methods->fetch_err) {
		dbh->methods->fetch_err(dbh, dbh->query_stmt, out);
	}
}

/* SQLite's is the only other driver that has it at hand. */
bool fs_pdo_is_sqlite(void *connection) { return strcmp(((pdo_dbh_t *) connection)->driver->driver_name, "sqlite") == 0; }

void fs_pdo_sqlite_insert_id(void *connection, zval *out)
{
	pdo_dbh_t *dbh = connection;
	zend_string *id = dbh->driver_data && dbh->methods ? dbh->methods->last_id(dbh, NULL) : NULL;
	if (id) {
		ZVAL_STR(out, id);
	} else {
		ZVAL_NULL(out);
	}
}

void fs_pdo_note_autocommit(void *connection) { ((pdo_dbh_t *) connection)->auto_commit = 1; }
