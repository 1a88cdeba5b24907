/* Reads which connection a client object uses, and that connection's state. */

#include "shim.h"

#include "ext/pdo/php_pdo_driver.h"
#include "ext/standard/proc_open.h"

#include <resolv.h>

#define OWNER(object) ((void *) ((char *) (object) - (object)->handlers->offset))

/* php_socket begins with its descriptor and ends with `zval zstream; zend_object std`. Its header is not always there. */
int fs_socket_descriptor(zend_object *socket) { return *(int *) OWNER(socket); }
zval *fs_socket_stream(zend_object *socket) { return (zval *) socket - 1; }

void fs_filter_stream(zval *filter, zval *out)
{
	if (Z_TYPE_P(filter) == IS_RESOURCE && Z_RES_TYPE_P(filter) == php_file_le_stream_filter()) {
		php_stream_filter_chain *chain = ((php_stream_filter *) Z_RES_VAL_P(filter))->chain;
		if (chain && chain->stream->res) {
			ZVAL_RES(out, chain->stream->res);
			Z_ADDREF_P(out);
		}
	}
}

static php_process_handle *as_process(zend_resource *resource)
{
	const char *type = resource->type < 0 ? NULL : zend_rsrc_list_get_rsrc_type(resource);
	return type && strcmp(type, "process") == 0 ? resource->ptr : NULL;
}

#define MOST_PIPES 32

/* proc_open() registers the process right after its pipes. */
void fs_pipe_process(php_stream *pipe, zval *out)
{
	for (zend_long step = 1; step <= MOST_PIPES; step++) {
		zend_resource *next = zend_hash_index_find_ptr(&EG(regular_list), pipe->res->handle + step);
		php_process_handle *process = next && next->type != php_file_le_stream() ? as_process(next) : NULL;
		for (int i = 0; process && i < process->npipes; i++) {
			if (process->pipes[i] == pipe->res) {
				ZVAL_RES(out, next);
				Z_ADDREF_P(out);
				return;
			}
		}
	}
}

void fs_process_pipes(zval *value, zval *out)
{
	php_process_handle *process = Z_TYPE_P(value) == IS_RESOURCE ? as_process(Z_RES_P(value)) : NULL;
	array_init(out);
	for (int i = 0; process && i < process->npipes; i++) {
		if (process->pipes[i]) {
			GC_ADDREF(process->pipes[i]);
			add_next_index_resource(out, process->pipes[i]);
		}
	}
}

void *fs_persistent_payload(const char *id, size_t length)
{
	zend_resource *entry = zend_hash_str_find_ptr(&EG(persistent_list), id, length);
	return entry && entry->type >= 0 ? entry->ptr : NULL;
}

bool fs_persistent_close(uintptr_t payload)
{
	zend_string *id;
	zend_resource *entry;
	ZEND_HASH_MAP_FOREACH_STR_KEY_PTR(&EG(persistent_list), id, entry) {
		if (id && (uintptr_t) entry->ptr == payload) {
			return zend_hash_del(&EG(persistent_list), id) == SUCCESS;
		}
	} ZEND_HASH_FOREACH_END();
	return false;
}

int fs_persistent_socket(const char *id, size_t length)
{
	zend_resource *entry = zend_hash_str_find_ptr(&EG(persistent_list), id, length);
	php_stream *stream = entry && entry->type == php_file_le_pstream() ? entry->ptr : NULL;
	return stream && strstr(stream->ops->label, "_socket") ? ((php_netstream_data_t *) stream->abstract)->socket : -1;
}

zend_object *fs_object_by_number(uint32_t number)
{
	zend_object *object = number > 0 && number < EG(objects_store).top ? EG(objects_store).object_buckets[number] : NULL;
	return object && IS_OBJ_VALID(object) && !(OBJ_FLAGS(object) & IS_OBJ_FREE_CALLED) ? object : NULL;
}

bool fs_object_holds(zend_object *object, zend_resource *resource)
{
	zval *values;
	int count = 0;
	object->handlers->get_gc(object, &values, &count);
	for (int i = 0; i < count; i++) {
		zval *value = &values[i];
		ZVAL_DEREF(value);
		if (Z_TYPE_P(value) == IS_RESOURCE && Z_RES_P(value) == resource) {
			return true;
		}
	}
	return false;
}

/* Moves the reference in `slot` to `original`, and leaves a new one with the same value. */
void fs_detach_reference(zval *slot, zval *original)
{
	zval value;
	ZVAL_COPY(&value, Z_REFVAL_P(slot));
	ZVAL_COPY_VALUE(original, slot);
	ZVAL_NEW_REF(slot, &value);
}

int fs_dns_search(void *function, const char *name, int class, int type, unsigned char *answer, int size, int *error)
{
	int (*search)(res_state, const char *, int, int, unsigned char *, int) = function;
	/* It ends in a union whose first member is not the largest, so `= {0}` would leave part of it unset. */
	struct __res_state state;
	memset(&state, 0, sizeof state);
	if (res_ninit(&state) != 0) {
		*error = NO_RECOVERY;
		return -1;
	}
	int length = search(&state, name, class, type, answer, size);
	*error = state.res_h_errno;
	res_nclose(&state);
	return length;
}

void fs_dns_set_error(void *state, int error) { ((res_state) state)->res_h_errno = error; }

/* PgSql\Connection, Result and Lob all begin with their PGconn. */
void *fs_pgsql_connection(zend_object *object) { return *(void **) OWNER(object); }

void fs_pgsql_replace(zend_class_entry *class, uintptr_t connection, void *replacement)
{
	for (uint32_t number = 1; number < EG(objects_store).top; number++) {
		zend_object *object = fs_object_by_number(number);
		if (object && object->ce == class && (uintptr_t) fs_pgsql_connection(object) == connection) {
			*(void **) OWNER(object) = replacement;
		}
	}
}

void *fs_pdo_connection(zend_object *pdo)
{
	pdo_dbh_t *dbh = ((pdo_dbh_object_t *) OWNER(pdo))->inner;
	return dbh && dbh->driver ? dbh : NULL;
}

zend_object *fs_pdo_statement_owner(zend_object *statement)
{
	pdo_stmt_t *inner = OWNER(statement);
#if PHP_VERSION_ID >= 80500
	return inner->database_object_handle;
#else
	return Z_TYPE(inner->database_object_handle) == IS_OBJECT ? Z_OBJ(inner->database_object_handle) : NULL;
#endif
}

zval *fs_pdo_next_parameter(zend_object *statement, HashPosition *position)
{
	HashTable *bound = ((pdo_stmt_t *) OWNER(statement))->bound_params;
	struct pdo_bound_param_data *next = bound ? zend_hash_get_current_data_ptr_ex(bound, position) : NULL;
	if (!next) {
		return NULL;
	}
	zend_hash_move_forward_ex(bound, position);
	return &next->parameter;
}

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

bool fs_pdo_in_transaction(void *connection)
{
	pdo_dbh_t *dbh = connection;
	if (!dbh->driver || !dbh->driver_data || !dbh->methods) {
		return false;
	}
	return dbh->methods->in_transaction ? dbh->methods->in_transaction(dbh) : dbh->in_txn;
}

void fs_pdo_roll_back(void *connection)
{
	pdo_dbh_t *dbh = connection;
	if (fs_pdo_in_transaction(dbh) && dbh->methods->rollback) {
		dbh->methods->rollback(dbh);
		dbh->in_txn = false;
	}
}

/* pdo_pgsql_db_handle begins with its PGconn. */
void *fs_pdo_pgsql_connection(void *connection)
{
	pdo_dbh_t *dbh = connection;
	bool is_pgsql = dbh->driver && dbh->driver_data && strcmp(dbh->driver->driver_name, "pgsql") == 0;
	return is_pgsql ? *(void **) dbh->driver_data : NULL;
}

#if __has_include("ext/mysqli/php_mysqli_structs.h") && __has_include("ext/mysqlnd/mysqlnd.h")
#include "ext/mysqli/php_mysqli_structs.h"

static void *mysqli_payload(zend_object *object)
{
	MYSQLI_RESOURCE *resource = ((mysqli_object *) OWNER(object))->ptr;
	return resource ? resource->ptr : NULL;
}

bool fs_knows_mysqli(void) { return true; }

void *fs_mysqli_connection(zend_object *link)
{
	MY_MYSQL *mysql = mysqli_payload(link);
	return mysql && mysql->mysql ? mysql->mysql->data : NULL;
}

void *fs_mysqli_statement_connection(zend_object *statement)
{
	MY_STMT *inner = mysqli_payload(statement);
	return inner && inner->stmt && inner->stmt->data ? inner->stmt->data->conn : NULL;
}

void *fs_mysqli_result_connection(zend_object *result)
{
	MYSQLND_RES *inner = mysqli_payload(result);
	return inner && inner->unbuf ? inner->conn : NULL;
}

bool fs_mysqli_awaits_reply(void *connection)
{
	enum mysqlnd_connection_state state = ((MYSQLND_CONN_DATA *) connection)->state.state;
	return state != CONN_ALLOCED && state != CONN_READY && state != CONN_QUIT_SENT;
}

void fs_mysqli_retain(void *connection) { ((MYSQLND_CONN_DATA *) connection)->m->get_reference(connection); }
void fs_mysqli_release(void *connection) { ((MYSQLND_CONN_DATA *) connection)->m->free_reference(connection); }

bool fs_mysqli_in_transaction(void *connection)
{
	MYSQLND_CONN_DATA *data = connection;
	return data->state.state == CONN_READY && (data->upsert_status->server_status & SERVER_STATUS_IN_TRANS);
}

void fs_mysqli_roll_back(void *connection)
{
	MYSQLND_CONN_DATA *data = connection;
	data->m->tx_commit_or_rollback(data, false, TRANS_COR_NO_OPT, NULL);
}
#else
bool fs_knows_mysqli(void) { return false; }
void *fs_mysqli_connection(zend_object *link) { return NULL; }
void *fs_mysqli_statement_connection(zend_object *statement) { return NULL; }
void *fs_mysqli_result_connection(zend_object *result) { return NULL; }
bool fs_mysqli_awaits_reply(void *connection) { return false; }
void fs_mysqli_retain(void *connection) {}
void fs_mysqli_release(void *connection) {}
bool fs_mysqli_in_transaction(void *connection) { return false; }
void fs_mysqli_roll_back(void *connection) {}
#endif
