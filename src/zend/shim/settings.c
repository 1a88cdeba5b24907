/* Changing PHP's own settings behind the script's back. */

#include "shim.h"

void fs_call_unseen(zend_function *function, zval *arguments, uint32_t count, zval *out)
{
	zend_execute_data *frame = zend_vm_stack_push_call_frame(ZEND_CALL_TOP_FUNCTION, function, count, NULL);
	for (uint32_t i = 0; i < count; i++) {
		ZVAL_COPY(ZEND_CALL_ARG(frame, i + 1), &arguments[i]);
	}
	frame->prev_execute_data = EG(current_execute_data);
	EG(current_execute_data) = frame;
	function->internal_function.handler(frame, out);
	EG(current_execute_data) = frame->prev_execute_data;
	zend_vm_stack_free_args(frame);
	zend_vm_stack_free_call_frame(frame);
}

/* zend_alter_ini_entry() cannot set null, and an entry does not count a second reference to its original value. */
bool fs_ini_put(zend_ini_entry *entry, zend_string *value, bool tell_extension)
{
	if (!entry->modified) {
		if (!EG(modified_ini_directives)) {
			ALLOC_HASHTABLE(EG(modified_ini_directives));
			zend_hash_init(EG(modified_ini_directives), 8, NULL, NULL, 0);
		}
		zend_hash_add_ptr(EG(modified_ini_directives), entry->name, entry);
		entry->orig_value = entry->value;
		entry->orig_modifiable = entry->modifiable;
		entry->modified = 1;
	}
	if (tell_extension && entry->on_modify
		&& entry->on_modify(entry, value, entry->mh_arg1, entry->mh_arg2, entry->mh_arg3, ZEND_INI_STAGE_RUNTIME) != SUCCESS) {
		return false;
	}
	if (value && value != entry->orig_value) {
		zend_string_addref(value);
	}
	if (entry->value && entry->value != entry->orig_value) {
		zend_string_release(entry->value);
	}
	entry->value = value;
	return true;
}

/* A thread-safe PHP keeps a directory of its own for each thread. */
void fs_working_directory(zval *out)
{
	char path[MAXPATHLEN];
	if (VCWD_GETCWD(path, sizeof path)) {
		ZVAL_STRING(out, path);
	}
}
