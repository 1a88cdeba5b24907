/* mysqlnd's connections. A `connection` is a MYSQLND_CONN_DATA. */

#include "shim.h"

/* What a link's properties say of its last statement. */
typedef struct {
	uint64_t affected_rows, insert_id;
	unsigned int warning_count, field_count, error_number;
	char sqlstate[6], error[513];
} fs_mysqlnd_outcome;

#if __has_include("ext/mysqlnd/mysqlnd.h")
#include "ext/mysqlnd/mysqlnd.h"

#include "ext/mysqlnd/mysqlnd_debug.h"
#include "ext/mysqlnd/mysqlnd_ext_plugin.h"
#include "ext/mysqlnd/mysqlnd_wireprotocol.h"

static bool (*is_call_cut)(void);
static void (*init_eof_packet)(MYSQLND_PACKET_EOF *);
static mysqlnd_packet_methods original_eof_methods, eof_methods;

/*
 * If the packet that ends a statement's column list does not arrive, mysqlnd zeroes the statement and then uses it.
 * So a call that was cut gets an empty packet, and finds the connection gone at its next step, which mysqlnd handles.
 */
static enum_func_status read_eof_packet(MYSQLND_CONN_DATA *connection, void *packet)
{
	enum_func_status status = original_eof_methods.read_from_net(connection, packet);
	bool is_for_statement = !connection->current_result;
	return status == FAIL && is_for_statement && is_call_cut() ? PASS : status;
}

static void init_guarded_eof_packet(MYSQLND_PACKET_EOF *packet)
{
	init_eof_packet(packet);
	packet->header.m = &eof_methods;
}

bool fs_mysqlnd_install(void *plugin_methods, bool (*is_cut)(void))
{
	MYSQLND_CLASS_METHODS_TYPE(mysqlnd_protocol_payload_decoder_factory) *protocol =
		((struct st_mysqlnd_plugin_methods_xetters *) plugin_methods)->protocol.get();
	if (!is_call_cut) {
		MYSQLND_PACKET_EOF sample;
		is_call_cut = is_cut;
		init_eof_packet = protocol->init_eof_packet;
		init_eof_packet(&sample);
		original_eof_methods = eof_methods = *sample.header.m;
		eof_methods.read_from_net = read_eof_packet;
		protocol->init_eof_packet = init_guarded_eof_packet;
	}
	return true;
}

void fs_mysqlnd_retain(void *connection) { ((MYSQLND_CONN_DATA *) connection)->m->get_reference(connection); }
void fs_mysqlnd_release(void *connection) { ((MYSQLND_CONN_DATA *) connection)->m->free_reference(connection); }
unsigned fs_mysqlnd_references(void *connection) { return ((MYSQLND_CONN_DATA *) connection)->refcount; }

bool fs_mysqlnd_awaits_reply(void *connection)
{
	enum mysqlnd_connection_state state = ((MYSQLND_CONN_DATA *) connection)->state.state;
	return state != CONN_ALLOCED && state != CONN_READY && state != CONN_QUIT_SENT;
}

bool fs_mysqlnd_in_transaction(void *connection)
{
	MYSQLND_CONN_DATA *data = connection;
	return data->state.state == CONN_READY && (data->upsert_status->server_status & SERVER_STATUS_IN_TRANS);
}

void fs_mysqlnd_roll_back(void *connection)
{
	MYSQLND_CONN_DATA *data = connection;
	data->m->tx_commit_or_rollback(data, false, TRANS_COR_NO_OPT, NULL);
}

void fs_mysqlnd_save_outcome(void *connection, fs_mysqlnd_outcome *out)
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

void fs_mysqlnd_restore_outcome(void *connection, const fs_mysqlnd_outcome *outcome)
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
void fs_mysqlnd_save_outcome(void *connection, fs_mysqlnd_outcome *out) {}
void fs_mysqlnd_restore_outcome(void *connection, const fs_mysqlnd_outcome *outcome) {}
bool fs_mysqlnd_install(void *plugin_methods, bool (*is_cut)(void)) { return false; }
void fs_mysqlnd_retain(void *connection) {}
void fs_mysqlnd_release(void *connection) {}
unsigned fs_mysqlnd_references(void *connection) { return 0; }
bool fs_mysqlnd_awaits_reply(void *connection) { return false; }
bool fs_mysqlnd_in_transaction(void *connection) { return false; }
void fs_mysqlnd_roll_back(void *connection) {}
#endif
