/* What it takes to stop a query: a second connection like the first, and a cancelled call that ends with an error. */

#include "shim.h"

/* Gets the Id, Host and Info of one row of the process list. Each may be null. */
typedef void (*fs_mysqlnd_visitor)(void *context, const char *id, const char *host, const char *info);

#if __has_include("ext/mysqlnd/mysqlnd.h")
#include "ext/mysqlnd/mysqlnd.h"

#include "ext/mysqlnd/mysqlnd_debug.h"
#include "ext/mysqlnd/mysqlnd_ext_plugin.h"
#include "main/php_network.h"

#define ER_QUERY_INTERRUPTED 1317

void fs_mysqlnd_skip_reply(void *connection);

static bool (*is_call_cancelled)(void);
static void (*cut_call)(void);
static struct st_mysqlnd_plugin__plugin_area_getters *areas;
static unsigned int plugin;
static MYSQLND_CLASS_METHODS_TYPE(mysqlnd_object_factory) *factory;
static MYSQLND_CLASS_METHODS_TYPE(mysqlnd_conn_data) original;
static func_mysqlnd_stmt__execute original_execute;
static func_mysqlnd_pfc__send original_send;
static func_mysqlnd_protocol_payload_decoder_factory__send_command original_send_command;

/* mysqlnd keeps no password, and from PHP 8.5 none of the rest. */
typedef struct {
	char *host, *path, *user, *password;
	size_t password_length;
	unsigned int port;
	/* SERVER_STATUS_AUTOCOMMIT, if a new session is known to have it. */
	unsigned int first_status;
} login;

static login **login_of(const MYSQLND_CONN_DATA *connection)
{
	return (login **) areas->get_connection_data_area(connection, plugin);
}

static void replace_login(MYSQLND_CONN_DATA *connection, login *kept)
{
	login *old = *login_of(connection);
	*login_of(connection) = kept;
	if (old) {
		ZEND_SECURE_ZERO(old->password, old->password_length);
		pefree(old, connection->persistent);
	}
}

static char *append(char **end, MYSQLND_CSTRING text)
{
	char *start = *end;
	memcpy(start, text.s ? text.s : "", text.l);
	start[text.l] = '\0';
	*end += text.l + 1;
	return start;
}

static MYSQLND_CSTRING text_of(const char *text) { return (MYSQLND_CSTRING) {text, text ? strlen(text) : 0}; }

static void keep_login(MYSQLND_CONN_DATA *connection, const char *host, unsigned int port, const char *path,
	const char *user, MYSQLND_CSTRING password, unsigned int first_status)
{
	password.l = password.s ? password.l : 0;
	size_t size = sizeof(login) + text_of(host).l + text_of(path).l + text_of(user).l + password.l + 4;
	login *kept = pemalloc(size, connection->persistent);
	char *end = (char *) (kept + 1);
	kept->host = append(&end, text_of(host));
	kept->path = path ? append(&end, text_of(path)) : NULL;
	kept->user = append(&end, text_of(user));
	kept->password = append(&end, password);
	kept->password_length = password.l;
	kept->port = port;
	kept->first_status = first_status;
	replace_login(connection, kept);
}

static enum_func_status connect_and_keep(MYSQLND_CONN_DATA *connection, MYSQLND_CSTRING host, MYSQLND_CSTRING user,
	MYSQLND_CSTRING password, MYSQLND_CSTRING database, unsigned int port, MYSQLND_CSTRING path, unsigned int flags)
{
	enum_func_status status = original.connect(connection, host, user, password, database, port, path, flags);
	if (status == PASS) {
		unsigned int first = connection->options->num_commands ? 0 : connection->upsert_status->server_status;
		keep_login(connection, host.s, port, path.s, user.s, password, first & SERVER_STATUS_AUTOCOMMIT);
	}
	return status;
}

static enum_func_status change_user_and_keep(MYSQLND_CONN_DATA *const connection, const char *user,
	const char *password, const char *database, bool is_silent, size_t length)
{
	enum_func_status status = original.change_user(connection, user, password, database, is_silent, length);
	const login *old = *login_of(connection);
	if (status == PASS && old) {
		/* mysqlnd forgets the status here, as at each reuse of a persistent link, which looks like autocommit being off. */
		connection->upsert_status->server_status |= old->first_status;
		keep_login(
			connection, old->host, old->port, old->path, user, (MYSQLND_CSTRING) {password, length}, old->first_status);
	}
	return status;
}

static void free_contents(MYSQLND_CONN_DATA *connection)
{
	replace_login(connection, NULL);
	original.free_contents(connection);
}

static enum_func_status fail_as_interrupted(MYSQLND_ERROR_INFO *error)
{
	if (!error->error_no) {
		SET_CLIENT_ERROR(error, ER_QUERY_INTERRUPTED, "70100", "Query execution was interrupted");
	}
	return FAIL;
}

/* A query that was stopped can still begin with its columns, and nobody is going to read the rest. */
static enum_func_status reap_query(MYSQLND_CONN_DATA *connection)
{
	enum_func_status status = original.reap_query(connection);
	if (status == FAIL || !is_call_cancelled()) {
		return status;
	}
	fs_mysqlnd_skip_reply(connection);
	return fail_as_interrupted(connection->error_info);
}

static enum_func_status execute(MYSQLND_STMT *const statement)
{
	enum_func_status status = original_execute(statement);
	if (!statement || !statement->data || !is_call_cancelled()) {
		return status;
	}
	if (status == PASS) {
		statement->m->flush(statement);
		statement->m->free_result(statement);
	}
	/* The request may never have been sent. */
	statement->data->send_types_to_server = 1;
	return fail_as_interrupted(statement->data->error_info);
}

/* Some calls make several requests, such as a prepare and an execute. Closing a statement has no reply. */
static enum_func_status send_command(MYSQLND_PROTOCOL_PAYLOAD_DECODER_FACTORY *protocol,
	const enum php_mysqlnd_server_command command, const zend_uchar *const argument, const size_t length,
	const bool is_silent, struct st_mysqlnd_connection_state *state, MYSQLND_ERROR_INFO *error,
	MYSQLND_UPSERT_STATUS *outcome, MYSQLND_STATS *stats, func_mysqlnd_conn_data__send_close close, void *context)
{
	if (command != COM_STMT_CLOSE && command != COM_QUIT && is_call_cancelled()) {
		return fail_as_interrupted(error);
	}
	return original_send_command(
		protocol, command, argument, length, is_silent, state, error, outcome, stats, close, context);
}

/* A packet that begins no request is part of a file for LOAD DATA, whose end would make the server store the rest. */
static size_t send_packet(MYSQLND_PFC *const codec, MYSQLND_VIO *const vio, zend_uchar *const buffer,
	const size_t size, MYSQLND_STATS *const stats, MYSQLND_ERROR_INFO *const error)
{
	if (codec->data->packet_no != 0 && is_call_cancelled()) {
		cut_call();
	}
	return original_send(codec, vio, buffer, size, stats, error);
}

void fs_mysqlnd_install_kill(
	void *plugin_methods, void *plugin_areas, void *register_plugin, bool (*is_cancelled)(void), void (*cut)(void))
{
	struct st_mysqlnd_plugin_methods_xetters *methods = plugin_methods;
	MYSQLND_CLASS_METHODS_TYPE(mysqlnd_conn_data) *connection = methods->connection_data.get();
	is_call_cancelled = is_cancelled;
	cut_call = cut;
	areas = plugin_areas;
	plugin = ((__typeof__(&mysqlnd_plugin_register)) register_plugin)();
	factory = methods->object_factory.get();

	original = *connection;
	connection->connect = connect_and_keep;
	connection->change_user = change_user_and_keep;
	connection->free_contents = free_contents;
	connection->reap_query = reap_query;
	original_execute = methods->statement.get()->execute;
	methods->statement.get()->execute = execute;
	original_send_command = methods->protocol.get()->send_command;
	methods->protocol.get()->send_command = send_command;
	original_send = methods->pfc.get()->send;
	methods->pfc.get()->send = send_packet;
}

/* Or -1. */
int fs_mysqlnd_socket(void *connection)
{
	php_stream *stream = ((MYSQLND_CONN_DATA *) connection)->vio->data->stream;
	return stream ? ((php_netstream_data_t *) stream->abstract)->socket : -1;
}

uint64_t fs_mysqlnd_id(void *connection) { return ((MYSQLND_CONN_DATA *) connection)->thread_id; }

/* An error carries no status, so without autocommit a transaction may have begun unseen. */
bool fs_mysqlnd_may_be_in_transaction(void *connection)
{
	unsigned int status = ((MYSQLND_CONN_DATA *) connection)->upsert_status->server_status;
	return (status & SERVER_STATUS_IN_TRANS) || !(status & SERVER_STATUS_AUTOCOMMIT);
}

static void copy_option(MYSQLND_CONN_DATA *to, enum_mysqlnd_client_option option, const char *value)
{
	if (value) {
		to->m->set_client_option(to, option, value);
	}
}

/*
 * Logs in as this connection did, with the same TLS, but with no database and no init commands. Gives a MYSQLND or null.
 * `address` is the server's, or null. It saves a lookup, except under TLS, which needs the name.
 */
void *fs_mysqlnd_open_second(void *connection, const char *address)
{
	const MYSQLND_CONN_DATA *first = connection;
	const MYSQLND_VIO_OPTIONS *tls = &first->vio->data->options;
	const login *own = *login_of(first);
	MYSQLND *second = own ? factory->get_connection(factory, false) : NULL;
	if (!second) {
		return NULL;
	}
	unsigned int flags = 0;
	const char *host = address && !first->vio->data->ssl ? address : own->host;
	if (first->vio->data->ssl) {
		bool verifies = tls->ssl_verify_peer == MYSQLND_SSL_PEER_VERIFY;
		flags = CLIENT_SSL | (verifies ? CLIENT_SSL_VERIFY_SERVER_CERT : CLIENT_SSL_DONT_VERIFY_SERVER_CERT);
		second->data->m->ssl_set(second->data, tls->ssl_key, tls->ssl_cert, tls->ssl_ca, tls->ssl_capath, tls->ssl_cipher);
		copy_option(second->data, MYSQLND_OPT_SSL_PASSPHRASE, tls->ssl_passphrase);
	}
	copy_option(second->data, MYSQL_SERVER_PUBLIC_KEY, first->protocol_frame_codec->data->sha256_server_public_key);
	copy_option(second->data, MYSQLND_OPT_AUTH_PROTOCOL, first->options->auth_protocol);
	copy_option(second->data, MYSQL_SET_CHARSET_NAME, first->options->charset_name);

	MYSQLND_CSTRING password = {own->password, own->password_length};
	if (second->m->connect(
			second, text_of(host), text_of(own->user), password, text_of(NULL), own->port, text_of(own->path), flags) == FAIL) {
		second->m->dtor(second);
		return NULL;
	}
	return second;
}

void fs_mysqlnd_close_second(void *second) { ((MYSQLND *) second)->m->close(second, MYSQLND_CLOSE_EXPLICIT); }

static const char *text_in(HashTable *row, const char *column)
{
	zval *value = zend_hash_str_find(row, column, strlen(column));
	return value && Z_TYPE_P(value) == IS_STRING ? Z_STRVAL_P(value) : NULL;
}

/* `sql` is a form of SHOW PROCESSLIST. */
void fs_mysqlnd_visit_processes(void *connection, const char *sql, fs_mysqlnd_visitor visit, void *context)
{
	MYSQLND_CONN_DATA *data = connection;
	MYSQLND_RES *result = data->m->query(data, sql, strlen(sql)) == PASS ? data->m->use_result(data) : NULL;
	if (!result) {
		return;
	}
	zval row;
	for (mysqlnd_fetch_into(result, MYSQLND_FETCH_ASSOC, &row); Z_TYPE(row) == IS_ARRAY;
		mysqlnd_fetch_into(result, MYSQLND_FETCH_ASSOC, &row)) {
		visit(context, text_in(Z_ARR(row), "Id"), text_in(Z_ARR(row), "Host"), text_in(Z_ARR(row), "Info"));
		zval_ptr_dtor(&row);
	}
	result->m.free_result(result, true);
}
#else
void fs_mysqlnd_install_kill(
	void *plugin_methods, void *plugin_areas, void *register_plugin, bool (*is_cancelled)(void), void (*cut)(void)) {}
int fs_mysqlnd_socket(void *connection) { return -1; }
uint64_t fs_mysqlnd_id(void *connection) { return 0; }
bool fs_mysqlnd_may_be_in_transaction(void *connection) { return false; }
void *fs_mysqlnd_open_second(void *connection, const char *address) { return NULL; }
void fs_mysqlnd_close_second(void *second) {}
void fs_mysqlnd_visit_processes(void *connection, const char *sql, fs_mysqlnd_visitor visit, void *context) {}
#endif
