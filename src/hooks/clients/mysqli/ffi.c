/* Reads mysqli's objects. Each function expects the class that its parameter names. */

#include "shim.h"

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
