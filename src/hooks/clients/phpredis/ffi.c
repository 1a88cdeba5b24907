/* What phpredis keeps in a RedisArray, and the calls to and from it that Rust cannot make. */

#include "shim.h"

/* The start of its struct, as it has been since phpredis 4. */
typedef struct {
	int count;
	zend_string **hosts;
	zval *nodes;
	zval *queueing_node;
	bool has_index;
	bool rehashes_on_read;
} redis_array;

/* Null until it has been constructed. */
static redis_array *array_of(zend_object *object) { return *(redis_array **) OWNER(object); }

zend_object *fs_redis_array_node(zend_object *object, int index)
{
	redis_array *array = array_of(object);
	return array && index < array->count ? Z_OBJ(array->nodes[index]) : NULL;
}

zend_object *fs_redis_array_queueing_node(zend_object *object)
{
	redis_array *array = array_of(object);
	return array && array->queueing_node ? Z_OBJ_P(array->queueing_node) : NULL;
}

void fs_redis_array_forget_queue(zend_object *object)
{
	if (array_of(object)) {
		array_of(object)->queueing_node = NULL;
	}
}

/* Whether it sends commands of its own along with the user's. */
bool fs_redis_array_adds_commands(zend_object *object)
{
	redis_array *array = array_of(object);
	return array && (array->has_index || array->rehashes_on_read);
}

/* The object whose built-in method has made the running call, if any. */
zend_object *fs_redis_calling_object(zend_string **method)
{
	zend_execute_data *caller = EG(current_execute_data)->prev_execute_data;
	if (!caller || !caller->func || ZEND_USER_CODE(caller->func->type) || Z_TYPE(caller->This) != IS_OBJECT) {
		return NULL;
	}
	*method = caller->func->common.function_name;
	return *method ? Z_OBJ(caller->This) : NULL;
}

/* Calls phpredis's own method, whatever a subclass has put in its place. */
void fs_redis_call_built_in(zend_object *object, const char *name, uint32_t count, zval *arguments, zval *result)
{
	zend_class_entry *class = object->ce;
	while (class->type != ZEND_INTERNAL_CLASS) {
		class = class->parent;
	}
	zend_function *method = zend_hash_str_find_ptr(&class->function_table, name, strlen(name));
	if (method) {
		zend_call_known_instance_method(method, object, result, count, arguments);
	}
	if (!method || Z_ISUNDEF_P(result)) {
		ZVAL_NULL(result);
	}
}

static bool (*is_call_cut)(void);

/* RedisCluster::keys() takes a node that does not answer for a fatal error. It can go on without one. */
static void raise_unless_cut(const char *reference, int level, const char *format, ...)
{
	if (level == E_ERROR && is_call_cut()) {
		return;
	}
	va_list arguments;
	va_start(arguments, format);
	zend_string *message = zend_vstrpprintf(0, format, arguments);
	va_end(arguments);
	php_error_docref(reference, level, "%s", ZSTR_VAL(message));
	zend_string_release(message);
}

/* Gives a stand-in for php_error_docref(). */
const void *fs_redis_error_hook(bool (*is_cut)(void))
{
	is_call_cut = is_cut;
	return raise_unless_cut;
}
