/* What the race finder asks about an instruction's operands. Nothing here raises an error or runs PHP code. */

#include "shim.h"

#include "zend_system_id.h"
#include "zend_vm.h"

static void override_setting(const char *name, const char *value)
{
	zend_string *text = zend_string_init_interned(value, strlen(value), true);
	zend_ini_entry *setting = zend_hash_str_find_ptr(EG(ini_directives), name, strlen(name));
	if (!setting) {
		/* Its extension starts after ours, and will look here. */
		zval configured;
		ZVAL_NEW_STR(&configured, zend_string_init(value, strlen(value), true));
		zend_hash_str_update(php_ini_get_configuration_hash(), name, strlen(name), &configured);
	} else if (setting->on_modify(setting, text, setting->mh_arg1, setting->mh_arg2, setting->mh_arg3, ZEND_INI_STAGE_STARTUP) == SUCCESS) {
		setting->value = text;
	}
}

void fs_access_prepare(void)
{
	/* Opcache would turn the JIT off by itself, but with a warning. */
	override_setting("opcache.jit", "disable");
	override_setting("opcache.jit_buffer_size", "0");
	/* Its file cache stores each instruction's handler. */
	zend_add_system_entropy("fiber_scheduler", "races", "1", 1);
}

const void *fs_access_own_handler(const zend_op *opline)
{
	/* The choice can depend on the instruction that follows. */
	zend_op copy[2] = {opline[0], opline[1]};
	user_opcode_handler_t ours = zend_get_user_opcode_handler(opline->opcode);
	zend_set_user_opcode_handler(opline->opcode, NULL);
	zend_vm_set_opcode_handler(copy);
	zend_set_user_opcode_handler(opline->opcode, ours);
	/* It may have put the operands in the order that the handler needs. */
	return (const void *) (copy->op1_type == opline->op1_type ? copy : opline)->handler;
}

uint32_t fs_access_property(zend_execute_data *frame, zend_object *object, zend_string *name)
{
	const zend_op *opline = frame->opline;
	if (opline->op2_type == IS_CONST) {
		/* The low bits are flags. */
		uint32_t slot = (opline->opcode == ZEND_ASSIGN_OBJ_OP ? opline + 1 : opline)->extended_value & ~3u;
		void **cache = (void **) ((char *) frame->run_time_cache + slot);
		if (cache[0] == object->ce && (intptr_t) cache[1] >= (intptr_t) OBJ_PROP_TO_OFFSET(0)
			&& (intptr_t) cache[1] < (intptr_t) OBJ_PROP_TO_OFFSET(object->ce->default_properties_count)) {
			zend_property_info *typed = cache[2];
			return typed && (typed->flags & ZEND_ACC_READONLY) ? FS_NO_PROPERTY : (uint32_t) (uintptr_t) cache[1];
		}
	}
	zend_property_info *info = zend_get_property_info(object->ce, name, true);
	if (!info) {
		bool is_plain = object->handlers->write_property == zend_std_write_property && !object->ce->__get && !object->ce->__set;
		return is_plain || (object->properties && zend_hash_exists(object->properties, name)) ? FS_DYNAMIC_PROPERTY : FS_NO_PROPERTY;
	}
	if (info == ZEND_WRONG_PROPERTY_INFO || (info->flags & (ZEND_ACC_STATIC | ZEND_ACC_READONLY))) {
		return FS_NO_PROPERTY;
	}
#if PHP_VERSION_ID >= 80400
	/* It has no slot. An extension's, such as a DOM node's, has no hooks either. */
	if (info->flags & ZEND_ACC_VIRTUAL) {
		return FS_NO_PROPERTY;
	}
	/* What a hook does is seen when it runs. */
	if (info->hooks && !frame->func->common.prop_info) {
		bool is_write = opline->opcode == ZEND_ASSIGN_OBJ;
		if (info->hooks[is_write ? ZEND_PROPERTY_HOOK_SET : ZEND_PROPERTY_HOOK_GET]) {
			return FS_NO_PROPERTY;
		}
	}
#endif
	return info->offset;
}

zend_property_info *fs_access_declaration(zend_object *object, uint32_t offset)
{
	return object->ce->properties_info_table ? object->ce->properties_info_table[OBJ_PROP_TO_NUM(offset)] : NULL;
}

zend_class_entry *fs_access_class(zend_execute_data *frame)
{
	const zend_op *opline = frame->opline;
	if (opline->op2_type == IS_CONST) {
		zval *name = RT_CONSTANT(opline, opline->op2);
		return zend_lookup_class_ex(Z_STR_P(name), Z_STR_P(name + 1), ZEND_FETCH_CLASS_NO_AUTOLOAD);
	}
	if (opline->op2_type != IS_UNUSED) {
		return Z_CE_P(ZEND_CALL_VAR(frame, opline->op2.var));
	}
	zend_class_entry *scope = frame->func->common.scope;
	switch (opline->op2.num & ZEND_FETCH_CLASS_MASK) {
		case ZEND_FETCH_CLASS_SELF: return scope;
		case ZEND_FETCH_CLASS_PARENT: return scope ? scope->parent : NULL;
		case ZEND_FETCH_CLASS_STATIC: return zend_get_called_scope(frame);
		default: return NULL;
	}
}

zval *fs_access_static_property(const zend_property_info *info)
{
	zend_class_entry *class = info->ce;
	zval *table = ZEND_MAP_PTR(class->static_members_table) ? CE_STATIC_MEMBERS(class) : NULL;
	zval *slot = (table ? table : class->default_static_members_table) + info->offset;
	ZVAL_DEINDIRECT(slot);
	return slot;
}

HashTable *fs_access_static_variables(zend_function *function)
{
	HashTable *table = ZEND_MAP_PTR_GET(function->op_array.static_variables_ptr);
	if (!table) {
		/* As the instruction is about to do. */
		table = zend_array_dup(function->op_array.static_variables);
		ZEND_MAP_PTR_SET(function->op_array.static_variables_ptr, table);
	}
	return table;
}

void fs_access_next_key(zval *iterated, zval *out)
{
	zval *array = iterated;
	ZVAL_DEREF(array);
	ZVAL_UNDEF(out);
	if (Z_TYPE_P(array) != IS_ARRAY || Z_FE_ITER_P(iterated) >= EG(ht_iterators_used)) {
		return;
	}
	HashPosition position = EG(ht_iterators)[Z_FE_ITER_P(iterated)].pos;
	zend_string *text;
	zend_ulong index;
	switch (zend_hash_get_current_key_ex(Z_ARR_P(array), &text, &index, &position)) {
		case HASH_KEY_IS_STRING: ZVAL_STR(out, text); break;
		case HASH_KEY_IS_LONG: ZVAL_LONG(out, index); break;
		default: break;
	}
}

zend_object *fs_access_closure(zend_function *function) { return ZEND_CLOSURE_OBJECT(function); }

zend_object *fs_access_object(uint32_t handle)
{
	zend_object *object = handle && handle < EG(objects_store).top ? EG(objects_store).object_buckets[handle] : NULL;
	return object && IS_OBJ_VALID(object) && !(OBJ_FLAGS(object) & IS_OBJ_FREE_CALLED) ? object : NULL;
}

bool fs_access_takes_reference(const zend_function *function, uint32_t number) { return ARG_SHOULD_BE_SENT_BY_REF(function, number); }

HashTable *fs_access_new_weak_table(dtor_func_t freed)
{
	HashTable *table = pemalloc(sizeof *table, true);
	zend_hash_init(table, 0, NULL, freed, true);
	return table;
}

void fs_access_add_weakly(HashTable *table, zend_object *object)
{
	zval handle;
	ZVAL_LONG(&handle, object->handle);
	zend_try {
		zend_weakrefs_hash_add(table, object, &handle);
	} zend_catch {
		/* The engine ran out of memory for its own record, so would never remove ours. */
		zend_hash_index_del(table, zend_object_to_weakref_key(object));
		zend_bailout();
	} zend_end_try();
}

void fs_access_free_weak_table(HashTable *table)
{
	zval *handle;
	ZEND_HASH_FOREACH_VAL(table, handle) {
		zend_weakrefs_hash_del(table, EG(objects_store).object_buckets[Z_LVAL_P(handle)]);
	} ZEND_HASH_FOREACH_END();
	zend_hash_destroy(table);
	pefree(table, true);
}
