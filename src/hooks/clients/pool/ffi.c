/* What a pool reads and changes in PDO's and mysqli's objects. Each function expects the class that its parameter names. */

#include "shim.h"

#include "ext/pdo/php_pdo_driver.h"

#define SWAP(a, b) do { __typeof__(a) kept = (a); (a) = (b); (b) = kept; } while (0)

/* The beginnings of the drivers' structs, whose headers are not installed. */
typedef struct {
	void *server;
	unsigned national_strings : 1, attached : 1, buffered : 1, emulates : 1, has_table_names : 1;
} pooled_mysql_handle;

typedef struct {
	void *handle, *result, *columns;
	char *cursor_name, *name;
} pooled_pgsql_statement;

static pdo_dbh_t *handle_of(zend_object *pdo) { return ((pdo_dbh_object_t *) OWNER(pdo))->inner; }
static bool is_mysql(const pdo_dbh_t *dbh) { return strcmp(dbh->driver->driver_name, "mysql") == 0; }

/* For a connected MySQL or PostgreSQL object. Unlike getAttribute(), it leaves the last error alone. */
void fs_pool_pdo_attribute(zend_object *pdo, zend_long attribute, zval *out)
{
	pdo_dbh_t *dbh = handle_of(pdo);
	switch (attribute) {
		case PDO_ATTR_ERRMODE: ZVAL_LONG(out, dbh->error_mode); return;
		case PDO_ATTR_CASE: ZVAL_LONG(out, dbh->desired_case); return;
		case PDO_ATTR_ORACLE_NULLS: ZVAL_LONG(out, dbh->oracle_nulls); return;
		case PDO_ATTR_DEFAULT_FETCH_MODE: ZVAL_LONG(out, dbh->default_fetch_type); return;
		case PDO_ATTR_STRINGIFY_FETCHES: ZVAL_BOOL(out, dbh->stringify); return;
		case PDO_ATTR_FETCH_TABLE_NAMES:
			if (is_mysql(dbh)) {
				ZVAL_BOOL(out, ((pooled_mysql_handle *) dbh->driver_data)->has_table_names);
			}
			return;
		case PDO_ATTR_STATEMENT_CLASS:
			array_init(out);
			add_next_index_str(out, zend_string_copy(dbh->def_stmt_ce->name));
			if (!Z_ISUNDEF(dbh->def_stmt_ctor_args)) {
				Z_TRY_ADDREF(dbh->def_stmt_ctor_args);
				add_next_index_zval(out, &dbh->def_stmt_ctor_args);
			}
			return;
		case PDO_ATTR_EMULATE_PREPARES:
		case PDO_ATTR_DEFAULT_STR_PARAM:
		case PDO_ATTR_DRIVER_SPECIFIC:
			dbh->methods->get_attribute(dbh, attribute, out);
			return;
	}
}

/* Sets one of the attributes that a fetch reads. The subject is a connected object or its statement. */
void fs_pool_pdo_set_for_fetches(zend_object *subject, bool is_statement, zend_long attribute, zval *value)
{
	pdo_dbh_t *dbh = is_statement ? ((pdo_stmt_t *) OWNER(subject))->dbh : handle_of(subject);
	switch (attribute) {
		case PDO_ATTR_ERRMODE: dbh->error_mode = zval_get_long(value); return;
		case PDO_ATTR_ORACLE_NULLS: dbh->oracle_nulls = zval_get_long(value); return;
		case PDO_ATTR_STRINGIFY_FETCHES: dbh->stringify = zend_is_true(value); return;
	}
}

/* Gives what it was. MySQL's driver takes no such option for one statement. */
bool fs_pool_pdo_set_emulation(zend_object *pdo, bool emulates)
{
	pdo_dbh_t *dbh = handle_of(pdo);
	pooled_mysql_handle *handle = is_mysql(dbh) ? dbh->driver_data : NULL;
	bool before = handle && handle->emulates;
	if (handle) {
		handle->emulates = emulates;
	}
	return before;
}

bool fs_pool_pdo_is_persistent(zend_object *pdo) { return handle_of(pdo)->is_persistent; }

/* Whether an object has the persistent connection with this id. */
bool fs_pool_pdo_is_id_in_use(const char *id, size_t length)
{
	zend_resource *entry = zend_hash_str_find_ptr(&EG(persistent_list), id, length);
	return entry && entry->type >= 0 && entry->ptr && ((pdo_dbh_t *) entry->ptr)->refcount > 1;
}

/* Takes the connection off PHP's persistent list, so that it closes with its last object, however the request ends. */
void fs_pool_pdo_unlist(zend_object *pdo)
{
	pdo_dbh_t *dbh = handle_of(pdo);
	zend_resource *entry =
		dbh->is_persistent ? zend_hash_str_find_ptr(&EG(persistent_list), dbh->persistent_id, dbh->persistent_id_len) : NULL;
	if (entry && entry->ptr == dbh) {
		entry->ptr = NULL;
		zend_hash_str_del(&EG(persistent_list), dbh->persistent_id, dbh->persistent_id_len);
		dbh->refcount--;
	}
}

bool fs_pool_pdo_is_emulated(zend_object *statement)
{
	return ((pdo_stmt_t *) OWNER(statement))->supports_placeholders == PDO_PLACEHOLDER_NONE;
}

/* Writes the options with which prepare() makes a plain statement of the same kind. */
void fs_pool_pdo_options(zend_object *statement, zval *out)
{
	pdo_stmt_t *inner = OWNER(statement);
	zval class;
	array_init(&class);
	add_next_index_string(&class, "PDOStatement");
	array_init(out);
	add_index_zval(out, PDO_ATTR_STATEMENT_CLASS, &class);
	if (!is_mysql(inner->dbh)) {
		const pooled_pgsql_statement *driver = inner->driver_data;
		add_index_long(out, PDO_ATTR_CURSOR, driver->cursor_name ? PDO_CURSOR_SCROLL : PDO_CURSOR_FWDONLY);
		add_index_bool(out, PDO_ATTR_EMULATE_PREPARES, fs_pool_pdo_is_emulated(statement));
		add_index_bool(out, PDO_ATTR_DRIVER_SPECIFIC, !driver->name);
	}
}

/* Exchanges all that belongs to a connection. What the program has bound, and its fetch mode, stay. */
bool fs_pool_pdo_exchange(zend_object *statement, zend_object *twin)
{
	pdo_stmt_t *own = OWNER(statement), *other = OWNER(twin);
	if (own->methods != other->methods || own->supports_placeholders != other->supports_placeholders) {
		return false;
	}
	SWAP(own->driver_data, other->driver_data);
	SWAP(own->dbh, other->dbh);
	SWAP(own->database_object_handle, other->database_object_handle);
	SWAP(own->columns, other->columns);
	SWAP(own->column_count, other->column_count);
	other->executed = own->executed;
	own->executed = false;
	return true;
}

#if __has_include("ext/mysqlnd/mysqlnd.h")
#include "ext/mysqlnd/mysqlnd.h"

/* A `connection` is a MYSQLND_CONN_DATA. Gives -1 while a result, or an error in one, has left no status. */
int fs_pool_mysqlnd_in_transaction(void *connection)
{
	MYSQLND_CONN_DATA *data = connection;
	unsigned status = data->upsert_status->server_status;
	if (status == 0 && (data->state.state != CONN_READY || data->error_info->error_no)) {
		return -1;
	}
	return (status & SERVER_STATUS_IN_TRANS) || !(status & SERVER_STATUS_AUTOCOMMIT);
}

bool fs_pool_mysqlnd_lacks_status(void *connection)
{
	MYSQLND_CONN_DATA *data = connection;
	return data->state.state == CONN_READY && data->upsert_status->server_status == 0;
}

bool fs_pool_mysqlnd_lacks_autocommit(void *connection)
{
	MYSQLND_CONN_DATA *data = connection;
	return data->state.state == CONN_READY && !(data->upsert_status->server_status & SERVER_STATUS_AUTOCOMMIT);
}

int fs_pool_mysqlnd_socket(void *connection)
{
	php_stream *stream = ((MYSQLND_CONN_DATA *) connection)->vio->data->stream;
	return stream ? ((php_netstream_data_t *) stream->abstract)->socket : -1;
}

bool fs_pool_mysqlnd_has_native_numbers(void *connection)
{
	return ((MYSQLND_CONN_DATA *) connection)->options->int_and_float_native;
}

bool fs_pool_mysqlnd_select(void *connection, const char *name, size_t length)
{
	return ((MYSQLND_CONN_DATA *) connection)->m->select_db(connection, name, length) == PASS;
}

bool fs_pool_mysqlnd_set_charset(void *connection, const char *name)
{
	return ((MYSQLND_CONN_DATA *) connection)->m->set_charset(connection, name) == PASS;
}
#else
int fs_pool_mysqlnd_in_transaction(void *connection) { return -1; }
bool fs_pool_mysqlnd_lacks_status(void *connection) { return false; }
bool fs_pool_mysqlnd_lacks_autocommit(void *connection) { return false; }
int fs_pool_mysqlnd_socket(void *connection) { return -1; }
bool fs_pool_mysqlnd_has_native_numbers(void *connection) { return false; }
bool fs_pool_mysqlnd_select(void *connection, const char *name, size_t length) { return false; }
bool fs_pool_mysqlnd_set_charset(void *connection, const char *name) { return false; }
#endif

#if __has_include("ext/mysqlnd/mysqlnd.h")
#include "mysqli_layout.h"

static fs_mysqli_statement *statement_of(zend_object *statement) { return fs_mysqli_payload(statement); }

bool fs_pool_mysqli_is_persistent(zend_object *link)
{
	fs_mysqli_link *mysql = fs_mysqli_payload(link);
	return mysql && mysql->persistent;
}

/* mysqli has a place for a statement's text, and frees it, but fills it only to report on indexes. */
void fs_pool_mysqli_keep_text(zend_object *statement, const char *text, size_t length)
{
	fs_mysqli_statement *inner = statement_of(statement);
	if (inner) {
		char *earlier = inner->query;
		inner->query = memchr(text, 0, length) ? NULL : estrndup(text, length);
		if (earlier) {
			efree(earlier);
		}
	}
}

const char *fs_pool_mysqli_text(zend_object *statement) { return statement_of(statement) ? statement_of(statement)->query : NULL; }

static MYSQLND_STMT_DATA *data_of(zend_object *statement)
{
	fs_mysqli_statement *inner = statement_of(statement);
	return inner && inner->stmt ? inner->stmt->data : NULL;
}

bool fs_pool_mysqli_is_prepared(zend_object *statement)
{
	return data_of(statement) && data_of(statement)->state >= MYSQLND_STMT_PREPARED;
}

bool fs_pool_mysqli_has_stored_rows(zend_object *statement)
{
	const MYSQLND_STMT_DATA *data = data_of(statement);
	return data && data->result && data->result->stored_data;
}

/* Whether the server holds part of a parameter. */
bool fs_pool_mysqli_has_long_data(zend_object *statement)
{
	const MYSQLND_STMT_DATA *data = data_of(statement);
	for (unsigned i = 0; data && data->param_bind && i < data->param_count; i++) {
		if (data->param_bind[i].flags & MYSQLND_PARAM_BIND_BLOB_USED) {
			return true;
		}
	}
	return false;
}

/* As for PDO. Bound results are kept only while the columns are as many. */
bool fs_pool_mysqli_exchange(zend_object *statement, zend_object *twin)
{
	MYSQLND_STMT_DATA *own = data_of(statement), *other = data_of(twin);
	bool has_same_columns = own && other && own->field_count == other->field_count;
	if (!own || !other || own->param_count != other->param_count || (own->result_bind && !has_same_columns)) {
		return false;
	}
	SWAP(own->param_bind, other->param_bind);
	SWAP(own->result_bind, other->result_bind);
	other->send_types_to_server = 1;
	other->flags = own->flags;
	SWAP(statement_of(statement)->stmt, statement_of(twin)->stmt);
	return true;
}
#else
bool fs_pool_mysqli_is_persistent(zend_object *link) { return false; }
void fs_pool_mysqli_keep_text(zend_object *statement, const char *text, size_t length) {}
const char *fs_pool_mysqli_text(zend_object *statement) { return NULL; }
bool fs_pool_mysqli_is_prepared(zend_object *statement) { return false; }
bool fs_pool_mysqli_has_stored_rows(zend_object *statement) { return false; }
bool fs_pool_mysqli_has_long_data(zend_object *statement) { return false; }
bool fs_pool_mysqli_exchange(zend_object *statement, zend_object *twin) { return false; }
#endif
