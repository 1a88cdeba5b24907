/* Reads which connection a client object uses, and that connection's state. */

#include "shim.h"

#include "ext/pdo/php_pdo_driver.h"

#define OWNER(object) ((void *) ((char *) (object) - (object)->handlers->offset))

/* php_socket begins with its descriptor and ends with `zval zstream; zend_object std`. Its header is not always there. */
int fs_socket_descriptor(zend_object *socket) { return *(int *) OWNER(socket); }
zval *fs_socket_stream(zend_object *socket) { return (zval *) socket - 1; }

void *fs_pdo_connection(zend_object *pdo) { return ((pdo_dbh_object_t *) OWNER(pdo))->inner; }
void *fs_pdo_statement_connection(zend_object *statement) { return ((pdo_stmt_t *) OWNER(statement))->dbh; }

zend_object *fs_pdo_statement_owner(zend_object *statement)
{
	pdo_stmt_t *inner = OWNER(statement);
#if PHP_VERSION_ID >= 80500
	return inner->database_object_handle;
#else
	return Z_TYPE(inner->database_object_handle) == IS_OBJECT ? Z_OBJ(inner->database_object_handle) : NULL;
#endif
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

const char *fs_pdo_persistent_id(void *connection)
{
	pdo_dbh_t *dbh = connection;
	return dbh->is_persistent ? dbh->persistent_id : NULL;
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

bool fs_mysqli_is_engaged(void *connection)
{
	MYSQLND_CONN_DATA *data = connection;
	bool in_transaction = data->state.state == CONN_READY && (data->upsert_status->server_status & SERVER_STATUS_IN_TRANS);
	return in_transaction || fs_mysqli_awaits_reply(data);
}

void fs_mysqli_roll_back(void *connection)
{
	MYSQLND_CONN_DATA *data = connection;
	data->m->tx_commit_or_rollback(data, false, TRANS_COR_NO_OPT, NULL);
}

php_stream *fs_mysqli_stream(void *connection)
{
	MYSQLND_CONN_DATA *data = connection;
	return data->vio && data->vio->data ? data->vio->data->stream : NULL;
}
#else
bool fs_knows_mysqli(void) { return false; }
void *fs_mysqli_connection(zend_object *link) { return NULL; }
void *fs_mysqli_statement_connection(zend_object *statement) { return NULL; }
void *fs_mysqli_result_connection(zend_object *result) { return NULL; }
bool fs_mysqli_awaits_reply(void *connection) { return false; }
bool fs_mysqli_is_engaged(void *connection) { return false; }
void fs_mysqli_roll_back(void *connection) {}
php_stream *fs_mysqli_stream(void *connection) { return NULL; }
#endif
