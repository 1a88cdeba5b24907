#include "shim.h"

#include "zend_smart_str.h"

#ifdef ZTS
#define GLOBALS(type, name) ((type *) tsrm_get_ls_cache_at(name##_offset))
#define tsrm_get_ls_cache_at(offset) ((char *) tsrm_get_ls_cache() + (offset))
#define MODULE_GLOBALS(type, name) TSRMG_BULK(name##_id, type *)
#else
#define GLOBALS(type, name) (&name)
#define MODULE_GLOBALS(type, name) (&name)
#endif

zend_executor_globals *fs_executor_globals(void) { return GLOBALS(zend_executor_globals, executor_globals); }
zend_compiler_globals *fs_compiler_globals(void) { return GLOBALS(zend_compiler_globals, compiler_globals); }
php_core_globals *fs_core_globals(void) { return GLOBALS(php_core_globals, core_globals); }
zend_output_globals *fs_output_globals(void) { return MODULE_GLOBALS(zend_output_globals, output_globals); }
php_basic_globals *fs_basic_globals(void) { return MODULE_GLOBALS(php_basic_globals, basic_globals); }
php_file_globals *fs_file_globals(void) { return MODULE_GLOBALS(php_file_globals, file_globals); }

bool fs_try(void (*body)(void *), void *data)
{
	volatile bool completed = true;
	zend_try {
		body(data);
	} zend_catch {
		completed = false;
	} zend_end_try();
	return completed;
}

void fs_bailout(void) { zend_bailout(); }

/* Some builds report memory_limit at the VM's next interrupt, and unwind as exit() does. */
#ifndef ZEND_HAS_OOM
#define ZEND_HAS_OOM() false
#define zend_handle_delayed_oom()
#else
#define HAS_DELAYED_OOM
#endif

/* Those builds refuse every call once they have reported it, and forget that only when shutdown begins. */
bool fs_lift_memory_limit(void)
{
	zend_set_memory_limit(SIZE_MAX);
#ifdef HAS_DELAYED_OOM
	if (EG(delayed_oom).state == ZEND_OOM_STATE_HANDLED) {
		EG(delayed_oom).state = ZEND_OOM_STATE_NONE;
		return true;
	}
#endif
	return false;
}

void fs_restore_memory_limit(bool was_refusing_calls)
{
	zend_set_memory_limit(MAX((size_t) PG(memory_limit), zend_memory_usage(true)));
#ifdef HAS_DELAYED_OOM
	if (was_refusing_calls && !ZEND_HAS_OOM()) {
		EG(delayed_oom).state = ZEND_OOM_STATE_HANDLED;
	}
#else
	(void) was_refusing_calls;
#endif
}

/* PHP keeps no record of why it bailed out. A client that hangs up and exit() in a shutdown function do it too. */
ZEND_TLS bool has_seen_fatal_error;

static void notice_error(int type, zend_string *file, uint32_t line, zend_string *message)
{
	(void) file, (void) line, (void) message;
	has_seen_fatal_error |= (type & E_FATAL_ERRORS) && !(type & E_DONT_BAIL);
}

void fs_watch_errors(void) { zend_observer_error_register(notice_error); }
void fs_forget_errors(void) { has_seen_fatal_error = false; }
bool fs_has_bailed_out(void) { return CG(unclean_shutdown) || ZEND_HAS_OOM(); }
bool fs_had_fatal_error(void) { return (CG(unclean_shutdown) && has_seen_fatal_error) || ZEND_HAS_OOM(); }

void fs_handle_interrupt(void)
{
	zend_atomic_bool_store_ex(&EG(vm_interrupt), false);
	if (zend_atomic_bool_load_ex(&EG(timed_out))) {
		zend_timeout();
	} else if (ZEND_HAS_OOM()) {
		zend_handle_delayed_oom();
	} else if (zend_interrupt_function) {
		zend_interrupt_function(EG(current_execute_data));
	}
}

/* Zend's own trampoline hides the real disposition, so ask Zend about the signals that it manages. */
bool fs_has_signal_handler(int signal, const struct sigaction *installed)
{
	if (installed->sa_handler == SIG_DFL || installed->sa_handler == SIG_IGN) {
		return false;
	}
#ifdef ZEND_SIGNALS
	struct sigaction behind;
	zend_sigaction(signal, NULL, &behind);
	return behind.sa_handler != SIG_DFL && behind.sa_handler != SIG_IGN;
#else
	return true;
#endif
}

void *fs_alloc(size_t size) { return emalloc(size); }
void fs_free(void *memory) { efree(memory); }
void *fs_object_alloc(size_t size, zend_class_entry *class) { return zend_object_alloc(size, class); }
void fs_set_create_object(zend_class_entry *class, zend_object *(*create)(zend_class_entry *)) { class->create_object = create; }
bool fs_is_untyped(const zend_internal_arg_info *parameter) { return !ZEND_TYPE_IS_SET(parameter->type) && !ZEND_ARG_SEND_MODE(parameter); }
void fs_string(zval *out, const char *bytes, size_t length) { ZVAL_STRINGL(out, bytes, length); }
void fs_string_release(zend_string *string) { zend_string_release(string); }
void fs_array(zval *out) { array_init(out); }
void fs_assign_reference(zval *reference, zval *value) { ZEND_TRY_ASSIGN_REF_VALUE(reference, value); }
void fs_gc_add(zend_get_gc_buffer *buffer, zval *value) { zend_get_gc_buffer_add_zval(buffer, value); }
void fs_gc_use(zend_get_gc_buffer *buffer, zval **table, int *count) { zend_get_gc_buffer_use(buffer, table, count); }

void fs_untype_parameters(zend_class_entry *class)
{
	zend_function *method;
	ZEND_HASH_MAP_FOREACH_PTR(&class->function_table, method) {
		for (uint32_t i = 0; i < method->common.num_args; i++) {
			if (ZEND_TYPE_PURE_MASK(method->common.arg_info[i].type) == MAY_BE_UNDEF) {
				ZEND_TYPE_FULL_MASK(method->common.arg_info[i].type) &= ~MAY_BE_UNDEF;
			}
		}
	} ZEND_HASH_FOREACH_END();
}

void fs_table_free(HashTable *table)
{
	zend_hash_destroy(table);
	FREE_HASHTABLE(table);
}

void fs_native_closure(zval *out, const char *name, zif_handler handler)
{
	/* From GCC 15, `= {0}` clears only the first member of a union. */
	zend_function function;
	memset(&function, 0, sizeof function);
	function.internal_function.type = ZEND_INTERNAL_FUNCTION;
	function.internal_function.function_name = zend_string_init(name, strlen(name), false);
	function.internal_function.handler = handler;
	zend_create_closure(out, &function, NULL, NULL, NULL);
	zend_string_release(function.internal_function.function_name);
}

bool fs_context_init(zend_fiber_context *context, void *kind, zend_fiber_coroutine entry)
{
	/* The result is a bool on 8.2 and a zend_result later, but the stack tells on both. */
	(void) zend_fiber_init_context(context, kind, entry, EG(fiber_stack_size));
	return context->stack != NULL;
}

/* zend_fiber_stack is private, and has begun with this pointer since Fibers exist. */
char *fs_context_lowest_address(const zend_fiber_context *context) { return *(char **) context->stack; }

/* One of the allocator's small sizes, and room for about twenty frames. A Fiber's own first page is 16 KB. */
#define FIRST_VM_PAGE 2560
#if PHP_VERSION_ID >= 80600
/* PHP keeps spare pages of two sizes, and one of a third would clog its list. */
#define LATER_VM_PAGES ZEND_FIBER_VM_STACK_SIZE
#else
#define LATER_VM_PAGES 8192
#endif

zend_execute_data *fs_vm_stack_enter(zend_fiber_context *context)
{
	static zend_function bottom_function = {.internal_function = {.type = ZEND_INTERNAL_FUNCTION}};
#ifdef ZEND_CHECK_STACK_LIMIT
	EG(stack_base) = zend_fiber_stack_base(context->stack);
	EG(stack_limit) = zend_fiber_stack_limit(context->stack);
#endif
	EG(vm_stack) = NULL;
	zend_vm_stack stack = emalloc(FIRST_VM_PAGE);
	stack->top = ZEND_VM_STACK_ELEMENTS(stack);
	stack->end = (zval *) ((char *) stack + FIRST_VM_PAGE);
	stack->prev = NULL;
	EG(vm_stack) = stack;
	EG(vm_stack_top) = stack->top + ZEND_CALL_FRAME_SLOT;
	EG(vm_stack_end) = stack->end;
	EG(vm_stack_page_size) = LATER_VM_PAGES;

	zend_execute_data *bottom = memset(stack->top, 0, sizeof(zend_execute_data));
	bottom->func = &bottom_function;
	EG(current_execute_data) = bottom;
	EG(jit_trace_num) = 0;
	return bottom;
}

void fs_vm_stack_free(zend_vm_stack stack)
{
	while (stack) {
		zend_vm_stack previous = stack->prev;
		efree(stack);
		stack = previous;
	}
}

int fs_configured_error_reporting(void)
{
	return zend_ini_string_ex(ZEND_STRL("error_reporting"), 0, NULL) ? (int) zend_ini_long(ZEND_STRL("error_reporting"), 0) : E_ALL;
}

void *fs_module_globals(const zend_module_entry *module)
{
	if (!module->globals_size) {
		return NULL;
	}
#ifdef ZTS
	return ts_resource(*module->globals_id_ptr);
#else
	return module->globals_ptr;
#endif
}

void *fs_setting_globals(const zend_ini_entry *setting)
{
#ifdef ZTS
	return ts_resource(*(int *) setting->mh_arg2);
#else
	return setting->mh_arg2;
#endif
}

HashTable *fs_class_constants(zend_class_entry *class)
{
	zend_class_mutable_data *data = ZEND_MAP_PTR(class->mutable_data) ? ZEND_MAP_PTR_GET_IMM(class->mutable_data) : NULL;
	return data && data->constants_table ? data->constants_table : &class->constants_table;
}

void fs_resource(zval *out, zend_resource *resource)
{
	GC_ADDREF(resource);
	ZVAL_RES(out, resource);
}

char *fs_text_copy(const char *text) { return estrdup(text); }

static timelib_error_message *copy_date_messages(const timelib_error_message *messages, int count)
{
	timelib_error_message *copy = count ? safe_emalloc(count, sizeof *copy, 0) : NULL;
	for (int i = 0; i < count; i++) {
		copy[i] = messages[i];
		copy[i].message = estrdup(messages[i].message);
	}
	return copy;
}

timelib_error_container *fs_date_errors_copy(const timelib_error_container *errors)
{
	timelib_error_container *copy = memcpy(emalloc(sizeof *copy), errors, sizeof *copy);
	copy->error_messages = copy_date_messages(errors->error_messages, errors->error_count);
	copy->warning_messages = copy_date_messages(errors->warning_messages, errors->warning_count);
	return copy;
}

static void free_date_messages(timelib_error_message *messages, int count)
{
	for (int i = 0; i < count; i++) {
		efree(messages[i].message);
	}
	if (messages) {
		efree(messages);
	}
}

/* PHP does not export timelib's own. */
void fs_date_errors_free(timelib_error_container *errors)
{
	free_date_messages(errors->error_messages, errors->error_count);
	free_date_messages(errors->warning_messages, errors->warning_count);
	efree(errors);
}

ssize_t fs_stream_read(php_stream *stream, char *buffer, size_t size) { return php_stream_read(stream, buffer, size); }
ssize_t fs_stream_write(php_stream *stream, const char *bytes, size_t size) { return php_stream_write(stream, bytes, size); }

static void drain(php_stream_bucket_brigade *brigade, smart_str *kept)
{
	for (php_stream_bucket *bucket; (bucket = brigade->head);) {
		if (kept) {
			smart_str_appendl(kept, bucket->buf, bucket->buflen);
		}
		php_stream_bucket_unlink(bucket);
		php_stream_bucket_delref(bucket);
	}
}

void fs_stream_run_write_filters(php_stream *stream, const char *bytes, size_t size, zval *out)
{
	php_stream_bucket_brigade brigades[2] = {0};
	php_stream_filter_status_t status = PSFS_PASS_ON;
	size_t consumed = 0;
	int in = 0;
	php_stream_bucket_append(&brigades[in], php_stream_bucket_new(stream, (char *) bytes, size, false, false));
	for (php_stream_filter *filter = stream->writefilters.head; filter && status == PSFS_PASS_ON; filter = filter->next) {
		status = filter->fops->filter(stream, filter, &brigades[in], &brigades[!in], &consumed, PSFS_FLAG_NORMAL);
		/* As in PHP, a filter has taken over whatever it left in its input. */
		brigades[in] = (php_stream_bucket_brigade) {0};
		in = !in;
	}
	smart_str filtered = {0};
	drain(&brigades[in], status == PSFS_PASS_ON ? &filtered : NULL);
	/* Closing the stream flushes its filters only if this is set. */
	stream->flags |= PHP_STREAM_FLAG_WAS_WRITTEN;
	if (status != PSFS_ERR_FATAL) {
		ZVAL_STR(out, smart_str_extract(&filtered));
	}
}

void fs_stream_unread(php_stream *stream, const char *bytes, size_t size)
{
	size_t buffered = stream->writepos - stream->readpos;
	unsigned char *buffer = pemalloc(size + buffered, stream->is_persistent);
	memcpy(buffer, bytes, size);
	if (stream->readbuf) {
		memcpy(buffer + size, stream->readbuf + stream->readpos, buffered);
		pefree(stream->readbuf, stream->is_persistent);
	}
	stream->readbuf = buffer;
	stream->readbuflen = stream->writepos = size + buffered;
	stream->readpos = 0;
	stream->position -= size;
}
