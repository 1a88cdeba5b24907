/* Reads PHP's resources, persistent connections and objects, and the resolver's state. */

#include "shim.h"

#include "ext/standard/proc_open.h"

#include <resolv.h>

/* php_socket begins with its descriptor and ends with `zval zstream; zend_object std`. Its header is not always there. */
int fs_socket_descriptor(zend_object *socket) { return *(int *) OWNER(socket); }
zval *fs_socket_stream(zend_object *socket) { return (zval *) socket - 1; }

void fs_stream_detach(php_stream *stream)
{
	zend_resource *closed = stream->res;
	stream->res = zend_register_resource(stream, closed->type);
	closed->type = -1;
	closed->ptr = NULL;
}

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

zend_string *fs_persistent_id(uintptr_t payload)
{
	zend_string *id;
	zend_resource *entry;
	ZEND_HASH_MAP_FOREACH_STR_KEY_PTR(&EG(persistent_list), id, entry) {
		if (id && (uintptr_t) entry->ptr == payload) {
			return id;
		}
	} ZEND_HASH_FOREACH_END();
	return NULL;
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

#ifdef __GLIBC__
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
#else
int fs_dns_search(void *function, const char *name, int class, int type, unsigned char *answer, int size, int *error)
{
	int length = ((__typeof__(&res_search)) function)(name, class, type, answer, size);
	*error = h_errno;
	return length;
}

void fs_dns_set_error(void *state, int error) { h_errno = error; }
#endif
