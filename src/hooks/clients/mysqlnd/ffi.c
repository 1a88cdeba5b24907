/* mysqlnd's connections. A `connection` is a MYSQLND_CONN_DATA. */

#include "shim.h"

/* What a link's properties say of its last statement. */
typedef struct {
	uint64_t affected_rows, insert_id;
	unsigned int warning_count, field_count, error_number;
	/* Borrowed, and never null. */
	const char *sqlstate, *error, *info;
} fs_mysqlnd_outcome;

#if __has_include("ext/mysqlnd/mysqlnd.h")
#include "ext/mysqlnd/mysqlnd.h"

#include "ext/mysqlnd/mysqlnd_debug.h"
#include "ext/mysqlnd/mysqlnd_ext_plugin.h"
#include "ext/mysqlnd/mysqlnd_wireprotocol.h"

/* mysqlnd may be loaded after us, so its allocator is looked up. */
static struct st_mysqlnd_allocator_methods *allocator;
#define mysqlnd_allocator (*allocator)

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

static func_mysqlnd_pfc__read_compressed_packet_from_stream_and_fill_read_buffer read_compressed;
static func_mysqlnd_pfc__receive receive;
ZEND_TLS MYSQLND_PFC *codec_with_unfilled_buffer;

/* mysqlnd ignores this failure, and would parse the buffer that it could not fill. */
static enum_func_status read_whole_compressed(
	MYSQLND_PFC *codec, MYSQLND_VIO *const vio, size_t size, MYSQLND_STATS *stats, MYSQLND_ERROR_INFO *error)
{
	enum_func_status status = read_compressed(codec, vio, size, stats, error);
	if (status == FAIL) {
		codec_with_unfilled_buffer = codec;
	}
	return status;
}

static enum_func_status receive_unless_unfilled(MYSQLND_PFC *const codec, MYSQLND_VIO *const vio,
	zend_uchar *const buffer, const size_t size, MYSQLND_STATS *const stats, MYSQLND_ERROR_INFO *const error)
{
	return codec == codec_with_unfilled_buffer && is_call_cut() ? FAIL : receive(codec, vio, buffer, size, stats, error);
}

/* As effects::Rollback numbers them. */
#define WHOLE_ROLLBACK 1
static int (*classify_rollback)(const char *sql, size_t length);
static func_mysqlnd_conn_data__query query;
static enum_func_status query_unless_undone(MYSQLND_CONN_DATA *connection, const char *const sql, const size_t length);

bool fs_mysqlnd_install(
	void *plugin_methods, void *allocator_methods, bool (*is_cut)(void), int (*rollback)(const char *, size_t))
{
	struct st_mysqlnd_plugin_methods_xetters *methods = plugin_methods;
	MYSQLND_CLASS_METHODS_TYPE(mysqlnd_protocol_payload_decoder_factory) *protocol = methods->protocol.get();
	MYSQLND_CLASS_METHODS_TYPE(mysqlnd_protocol_packet_frame_codec) *codec = methods->pfc.get();
	MYSQLND_PACKET_EOF sample;
	is_call_cut = is_cut;
	allocator = allocator_methods;
	init_eof_packet = protocol->init_eof_packet;
	init_eof_packet(&sample);
	original_eof_methods = eof_methods = *sample.header.m;
	eof_methods.read_from_net = read_eof_packet;
	protocol->init_eof_packet = init_guarded_eof_packet;
	read_compressed = codec->read_compressed_packet_from_stream_and_fill_read_buffer;
	codec->read_compressed_packet_from_stream_and_fill_read_buffer = read_whole_compressed;
	receive = codec->receive;
	codec->receive = receive_unless_unfilled;
	classify_rollback = rollback;
	query = methods->connection_data.get()->query;
	methods->connection_data.get()->query = query_unless_undone;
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

bool fs_mysqlnd_was_in_transaction(void *connection)
{
	return ((MYSQLND_CONN_DATA *) connection)->upsert_status->server_status & SERVER_STATUS_IN_TRANS;
}

bool fs_mysqlnd_has_autocommit(void *connection)
{
	return ((MYSQLND_CONN_DATA *) connection)->upsert_status->server_status & SERVER_STATUS_AUTOCOMMIT;
}

bool fs_mysqlnd_may_have_insert_id(void *connection)
{
	return ((MYSQLND_CONN_DATA *) connection)->upsert_status->last_insert_id || fs_mysqlnd_awaits_reply(connection);
}

bool fs_mysqlnd_is_open(void *connection)
{
	enum mysqlnd_connection_state state = ((MYSQLND_CONN_DATA *) connection)->state.state;
	return state != CONN_ALLOCED && state != CONN_QUIT_SENT;
}

/* It stops at a result that a statement or a result object is reading. */
void fs_mysqlnd_skip_reply(void *connection)
{
	MYSQLND_CONN_DATA *data = connection;
	for (;;) {
		if (data->state.state == CONN_QUERY_SENT) {
			data->m->reap_query(data);
		} else if (data->state.state == CONN_NEXT_RESULT_PENDING) {
			data->m->next_result(data);
		} else if (data->state.state == CONN_FETCHING_DATA && data->current_result) {
			MYSQLND_RES *result = data->m->use_result(data);
			if (!result) {
				return;
			}
			result->m.free_result(result, true);
			continue;
		} else {
			return;
		}
		if (data->error_info->error_no) {
			return;
		}
	}
}

bool fs_mysqlnd_run(void *connection, const char *sql, size_t length)
{
	MYSQLND_CONN_DATA *data = connection;
	bool has_run = data->m->query(data, sql, length) == PASS;
	fs_mysqlnd_skip_reply(data);
	return has_run && data->state.state == CONN_READY && !data->error_info->error_no;
}

void fs_mysqlnd_close(void *connection) { ((MYSQLND_CONN_DATA *) connection)->m->send_close(connection); }

typedef struct {
	MYSQLND_CLASS_METHODS_TYPE(mysqlnd_error_info) methods;
	func_mysqlnd_error_info__set_client_error set_plain_error;
	const char *explanation;
} explaining_methods;

static void set_explained_error(MYSQLND_ERROR_INFO *info, unsigned int number, const char *sqlstate, const char *text)
{
	const explaining_methods *own = (const explaining_methods *) info->m;
	char explained[MYSQLND_ERRMSG_SIZE + 1];
	if (number == CR_SERVER_GONE_ERROR && !strstr(text, own->explanation)) {
		snprintf(explained, sizeof explained, "%s. %s", text, own->explanation);
		text = explained;
	}
	own->set_plain_error(info, number, sqlstate, text);
}

/* Adds a static text to the connection's "gone away" errors. The first reason stays. */
/* Closing has rolled back. An error here would take the place of the one for which the program rolls back. */
static enum_func_status query_unless_undone(MYSQLND_CONN_DATA *connection, const char *const sql, const size_t length)
{
	bool is_closed_by_us =
		connection->state.state == CONN_QUIT_SENT && connection->error_info->m->set_client_error == set_explained_error;
	int rollback = is_closed_by_us ? classify_rollback(sql, length) : 0;
	if (!rollback) {
		return query(connection, sql, length);
	}
	SET_EMPTY_ERROR(connection->error_info);
	connection->field_count = 0;
	connection->upsert_status->affected_rows = 0;
	connection->upsert_status->server_status &= rollback == WHOLE_ROLLBACK ? ~SERVER_STATUS_IN_TRANS : ~0;
	return PASS;
}

void fs_mysqlnd_explain(void *connection, const char *explanation)
{
	/* A persistent connection can outlive its thread, so these are never freed. */
	ZEND_TLS explaining_methods *known[8];
	MYSQLND_ERROR_INFO *info = ((MYSQLND_CONN_DATA *) connection)->error_info;
	for (size_t i = 0; i < sizeof known / sizeof *known && info->m->set_client_error != set_explained_error; i++) {
		if (!known[i]) {
			known[i] = pemalloc(sizeof *known[i], true);
			*known[i] = (explaining_methods) {*info->m, info->m->set_client_error, explanation};
			known[i]->methods.set_client_error = set_explained_error;
		}
		if (known[i]->explanation == explanation) {
			info->m = &known[i]->methods;
		}
	}
}

void *fs_mysqlnd_connection(void *handle) { return ((MYSQLND *) handle)->data; }

void fs_mysqlnd_save_outcome(void *connection, fs_mysqlnd_outcome *out)
{
	MYSQLND_CONN_DATA *data = connection;
	out->affected_rows = data->upsert_status->affected_rows;
	out->insert_id = data->upsert_status->last_insert_id;
	out->warning_count = data->upsert_status->warning_count;
	out->field_count = data->field_count;
	out->error_number = data->error_info->error_no;
	out->sqlstate = data->error_info->sqlstate;
	out->error = data->error_info->error;
	out->info = data->last_message.s ? data->last_message.s : "";
}

void fs_mysqlnd_restore_outcome(void *connection, const fs_mysqlnd_outcome *outcome)
{
	MYSQLND_CONN_DATA *data = connection;
	if (data->state.state == CONN_READY || data->state.state == CONN_QUIT_SENT) {
		data->upsert_status->affected_rows = outcome->affected_rows;
		data->upsert_status->last_insert_id = outcome->insert_id;
		data->upsert_status->warning_count = outcome->warning_count;
		data->field_count = outcome->field_count;
		if (data->error_info->error_no || *data->error_info->error || outcome->error_number) {
			SET_EMPTY_ERROR(data->error_info);
			SET_CLIENT_ERROR(data->error_info, outcome->error_number, outcome->sqlstate, outcome->error);
		}
		if (data->last_message.s) {
			mnd_efree(data->last_message.s);
		}
		data->last_message.l = *outcome->info ? strlen(outcome->info) : 0;
		data->last_message.s = *outcome->info ? mnd_pestrndup(outcome->info, data->last_message.l, false) : NULL;
	}
}
#else
void fs_mysqlnd_save_outcome(void *connection, fs_mysqlnd_outcome *out)
{
	*out = (fs_mysqlnd_outcome) {.sqlstate = "", .error = "", .info = ""};
}
void fs_mysqlnd_restore_outcome(void *connection, const fs_mysqlnd_outcome *outcome) {}
bool fs_mysqlnd_install(
	void *plugin_methods, void *allocator_methods, bool (*is_cut)(void), int (*rollback)(const char *, size_t))
{
	return false;
}
void fs_mysqlnd_retain(void *connection) {}
void fs_mysqlnd_release(void *connection) {}
unsigned fs_mysqlnd_references(void *connection) { return 0; }
bool fs_mysqlnd_awaits_reply(void *connection) { return false; }
bool fs_mysqlnd_in_transaction(void *connection) { return false; }
bool fs_mysqlnd_was_in_transaction(void *connection) { return false; }
bool fs_mysqlnd_has_autocommit(void *connection) { return true; }
bool fs_mysqlnd_may_have_insert_id(void *connection) { return true; }
bool fs_mysqlnd_is_open(void *connection) { return false; }
void fs_mysqlnd_skip_reply(void *connection) {}
bool fs_mysqlnd_run(void *connection, const char *sql, size_t length) { return false; }
void fs_mysqlnd_close(void *connection) {}
void fs_mysqlnd_explain(void *connection, const char *explanation) {}
void *fs_mysqlnd_connection(void *handle) { return NULL; }
#endif
