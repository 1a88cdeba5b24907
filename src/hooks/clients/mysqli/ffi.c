/* Reads mysqli's objects. Each function expects the class that its parameter names. */

#include "shim.h"

/* What a link's properties say of its last statement. */
typedef struct {
	uint64_t affected_rows, insert_id;
	unsigned int warning_count, field_count, error_number;
	char sqlstate[6], error[513];
} fs_mysqli_outcome;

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

void fs_mysqli_save_outcome(void *connection, fs_mysqli_outcome *out)
{
	MYSQLND_CONN_DATA *data = connection;
	out->affected_rows = data->upsert_status->affected_rows;
	out->insert_id = data->upsert_status->last_insert_id;
	out->warning_count = data->upsert_status->warning_count;
	out->field_count = data->field_count;
	out->error_number = data->error_info->error_no;
	strlcpy(out->sqlstate, data->error_info->sqlstate, sizeof out->sqlstate);
	strlcpy(out->error, data->error_info->error, sizeof out->error);
}

void fs_mysqli_restore_outcome(void *connection, const fs_mysqli_outcome *outcome)
{
	MYSQLND_CONN_DATA *data = connection;
	if (data->state.state == CONN_READY) {
		data->upsert_status->affected_rows = outcome->affected_rows;
		data->upsert_status->last_insert_id = outcome->insert_id;
		data->upsert_status->warning_count = outcome->warning_count;
		data->field_count = outcome->field_count;
		SET_EMPTY_ERROR(data->error_info);
		SET_CLIENT_ERROR(data->error_info, outcome->error_number, outcome->sqlstate, outcome->error);
	}
}
#else
void fs_mysqli_save_outcome(void *connection, fs_mysqli_outcome *out) {}
void fs_mysqli_restore_outcome(void *connection, const fs_mysqli_outcome *outcome) {}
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
