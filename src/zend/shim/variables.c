#include "shim.h"

/* For the few bytes that a switch may need, where a bailout could not be passed on. PHP's next request for memory
 * meets the limit. After a fatal error, clean-up may be running with the limit lifted already. */
#define PAST_MEMORY_LIMIT(statement) \
	do { \
		zend_set_memory_limit(SIZE_MAX); \
		statement; \
		if (!fs_has_bailed_out()) { \
			zend_set_memory_limit(MAX((size_t) PG(memory_limit), zend_memory_usage(true))); \
		} \
	} while (0)

zend_reference *fs_reference_new(void)
{
	zval made;
	PAST_MEMORY_LIMIT(ZVAL_NEW_EMPTY_REF(&made));
	ZVAL_NULL(Z_REFVAL(made));
	return Z_REF(made);
}

void fs_reference_constrain(zend_reference *reference, zend_property_info *property)
{
	if (ZEND_REF_HAS_TYPE_SOURCES(reference)) {
		PAST_MEMORY_LIMIT(ZEND_REF_ADD_TYPE_SOURCE(reference, property));
	} else {
		ZEND_REF_ADD_TYPE_SOURCE(reference, property);
	}
}

void fs_reference_unconstrain(zend_reference *reference, zend_property_info *property)
{
	PAST_MEMORY_LIMIT(ZEND_REF_DEL_TYPE_SOURCE(reference, property));
}

zval *fs_table_add_null(HashTable *table, zend_string *key)
{
	zval *added;
	PAST_MEMORY_LIMIT(added = zend_hash_lookup(table, key));
	return added;
}

void fs_table_note_undefined(HashTable *table) { HT_FLAGS(table) |= HASH_FLAG_HAS_EMPTY_IND; }

void fs_pin_globals(zval *const *slots, size_t count)
{
	HashTable *table = &EG(symbol_table);
	Bucket *old = table->arData;
	for (size_t i = 0; i < count; i++) {
		uintptr_t at = ((uintptr_t) slots[i] - (uintptr_t) old) / sizeof(Bucket);
		if (at >= table->nNumUsed || Z_TYPE(old[at].val) == IS_UNDEF || Z_TYPE(old[at].val) == IS_INDIRECT) {
			continue;
		}
		if (table->arData == old) {
			void *copy;
			PAST_MEMORY_LIMIT(copy = emalloc(HT_SIZE(table)));
			memcpy(copy, HT_GET_DATA_ADDR(table), HT_USED_SIZE(table));
			HT_SET_DATA_ADDR(table, copy);
		}
		ZVAL_INDIRECT(&table->arData[at].val, slots[i]);
	}
}

HashTable *fs_own_properties(zend_object *object)
{
	if (!object->properties) {
		PAST_MEMORY_LIMIT(zend_std_get_properties(object));
	} else if (GC_REFCOUNT(object->properties) > 1) {
		GC_TRY_DELREF(object->properties);
		PAST_MEMORY_LIMIT(object->properties = zend_array_dup(object->properties));
	}
	return object->properties;
}

/* foreach by reference writes to its array however many hold it, and before PHP 8.3 starts again if that is copied. */
void fs_part_from_loops(zval *copy)
{
	if (Z_TYPE_INFO_P(copy) == IS_ARRAY_EX && HT_HAS_ITERATORS(Z_ARR_P(copy))) {
		Z_DELREF_P(copy);
		PAST_MEMORY_LIMIT(Z_ARR_P(copy) = zend_array_dup(Z_ARR_P(copy)));
	}
}

static bool is_shared_home(const zval *slot)
{
	return Z_ISREF_P(slot) && Z_REFCOUNT_P(slot) > 1 && (GC_FLAGS(Z_REF_P(slot)) & FS_HOME_FLAG);
}

static bool has_shared_home(zend_object *object)
{
	bool is_found = false;
	for (int i = 0; i < object->ce->default_properties_count; i++) {
		is_found |= is_shared_home(OBJ_PROP_NUM(object, i));
	}
	if (object->properties) {
		zval *entry;
		ZEND_HASH_FOREACH_VAL(object->properties, entry) {
			is_found |= is_shared_home(entry);
		} ZEND_HASH_FOREACH_END();
	}
	return is_found;
}

static void copy_property(zval *to, zval *from)
{
	ZVAL_COPY_VALUE(to, is_shared_home(from) ? Z_REFVAL_P(from) : from);
	zval_add_ref(to);
}

/* PHP copies the properties and calls __clone() in one step, so it is given a model with no home in it. */
static zend_object *clone_without_homes(zend_object *object)
{
	if (!has_shared_home(object)) {
		return std_object_handlers.clone_obj(object);
	}
	zend_object *model = zend_objects_new(object->ce);
	GC_ADD_FLAGS(model, IS_OBJ_DESTRUCTOR_CALLED);
	for (int i = 0; i < object->ce->default_properties_count; i++) {
		zval *slot = OBJ_PROP_NUM(model, i);
		copy_property(slot, OBJ_PROP_NUM(object, i));
		Z_PROP_FLAG_P(slot) = Z_PROP_FLAG_P(OBJ_PROP_NUM(object, i));
		zend_property_info *typed = Z_ISREF_P(slot) ? zend_get_typed_property_info_for_slot(model, slot) : NULL;
		if (typed) {
			ZEND_REF_ADD_TYPE_SOURCE(Z_REF_P(slot), typed);
		}
	}
	if (object->properties) {
		Bucket *entry;
		ZEND_HASH_FOREACH_BUCKET(object->properties, entry) {
			if (Z_TYPE(entry->val) != IS_INDIRECT) {
				HashTable *table = zend_std_get_properties(model);
				copy_property(entry->key ? zend_hash_lookup(table, entry->key) : zend_hash_index_lookup(table, entry->h), &entry->val);
			}
		} ZEND_HASH_FOREACH_END();
	}
	zend_object *clone = std_object_handlers.clone_obj(model);
	OBJ_RELEASE(model);
	return clone;
}

void fs_part_from_homes(zval *array)
{
	SEPARATE_ARRAY(array);
	zval *entry;
	ZEND_HASH_FOREACH_VAL(Z_ARR_P(array), entry) {
		if (is_shared_home(entry)) {
			zend_unwrap_reference(entry);
		}
	} ZEND_HASH_FOREACH_END();
}

static HashTable *properties_without_homes(zend_object *object, zend_prop_purpose purpose)
{
	HashTable *properties = zend_std_get_properties_for(object, purpose);
	if (!properties || purpose != ZEND_PROP_PURPOSE_ARRAY_CAST || !has_shared_home(object)) {
		return properties;
	}
	zval copy;
	ZVAL_ARR(&copy, zend_array_dup(properties));
	zend_release_properties(properties);
	fs_part_from_homes(&copy);
	return Z_ARR(copy);
}

static zend_object_handlers handlers_of_registered;

__attribute__((constructor)) static void make_handlers(void)
{
	handlers_of_registered = std_object_handlers;
	handlers_of_registered.clone_obj = clone_without_homes;
	handlers_of_registered.get_properties_for = properties_without_homes;
}

void fs_keep_homes_from_copies(zend_object *object)
{
	if (object->handlers == &std_object_handlers) {
		object->handlers = &handlers_of_registered;
	}
}

zval *fs_static_property(zend_property_info *property, zend_string *name)
{
	zend_class_entry *scope = (zend_class_entry *) EG(fake_scope);
	EG(fake_scope) = property->ce;
	zval *slot = zend_std_get_static_property(property->ce, name, BP_VAR_W);
	EG(fake_scope) = scope;
	return slot;
}

HashTable *fs_static_variables(zend_function *function)
{
	if (function->type != ZEND_USER_FUNCTION || !function->op_array.static_variables) {
		return NULL;
	}
	if (!ZEND_MAP_PTR_GET(function->op_array.static_variables_ptr)) {
		HashTable *own = zend_array_dup(function->op_array.static_variables);
		ZEND_MAP_PTR_SET(function->op_array.static_variables_ptr, own);
	}
	return ZEND_MAP_PTR_GET(function->op_array.static_variables_ptr);
}

bool fs_is_property_typed(const zend_property_info *property) { return ZEND_TYPE_IS_SET(property->type); }

bool fs_is_property_virtual(const zend_property_info *property, const zend_object *object)
{
#ifdef ZEND_ACC_VIRTUAL
	if (property->flags & ZEND_ACC_VIRTUAL) {
		return true;
	}
#endif
	return object && property->ce->type == ZEND_INTERNAL_CLASS && object->handlers->read_property != zend_std_read_property;
}

zend_object *fs_initialized(zend_object *object)
{
#if PHP_VERSION_ID >= 80400
	while (object && zend_object_is_lazy(object)) {
		object = zend_lazy_object_init(object);
	}
#endif
	return object;
}

zend_object *const *fs_weak_reference(zval *out, zend_object *object)
{
	zval referent;
	ZVAL_OBJ(&referent, object);
	zend_call_method_with_1_params(NULL, zend_ce_weakref, NULL, "create", out, &referent);
	/* zend_weakref is private, and has begun with this pointer since it exists. */
	return Z_TYPE_P(out) == IS_OBJECT ? OWNER(Z_OBJ_P(out)) : NULL;
}

void fs_accept_string(zend_class_entry *class, const char *method)
{
	zend_function *function = zend_hash_str_find_ptr(&class->function_table, method, strlen(method));
	ZEND_TYPE_FULL_MASK(function->common.arg_info[0].type) |= MAY_BE_STRING;
}
