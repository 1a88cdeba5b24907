/* Seams: statements that are added to a library's syntax tree as PHP compiles it, and what they ask at run time.
 *
 *   after a class or a function     Seam::declared(KEY);
 *   first in a method or function   if (isset(Seam::$advice[KEY]) && Seam::isOutermost())
 *                                       return Seam::$advice[KEY](Seam::call());
 *   where an object is adopted      if (isset(Seam::$advice[KEY])) Seam::$advice[KEY]($this);
 *
 * They add no variable, member or line. Keys are in lower case: "class", "class::method" and "function()". */

#include "shim.h"

#include "zend_system_id.h"

#define SEAM_CLASS "Scheduler\\Internal\\Seam"

static fs_seam_filter is_listed;
static zend_ast_process_t next_process;

static bool wants(const zend_string *key)
{
	return is_listed(ZSTR_VAL(key), ZSTR_LEN(key));
}

static zend_string *join(const zend_string *first, const char *glue, const char *last, size_t length)
{
	zend_string *key = zend_string_concat3(ZSTR_VAL(first), ZSTR_LEN(first), glue, strlen(glue), last, length);
	zend_str_tolower(ZSTR_VAL(key), ZSTR_LEN(key));
	return key;
}

static bool wants_member(const zend_string *class_key, const char *name)
{
	zend_string *key = join(class_key, "::", name, strlen(name));
	bool is_wanted = wants(key);
	zend_string_release(key);
	return is_wanted;
}

static zend_ast *text(const char *bytes)
{
	return zend_ast_create_zval_from_str(zend_string_init(bytes, strlen(bytes), false));
}

static zend_ast *seam_class(void)
{
	zend_ast *name = text(SEAM_CLASS);
	name->attr = ZEND_NAME_FQ;
	return name;
}

static zend_ast *arguments(zend_ast *only)
{
	return only ? zend_ast_create_list(1, ZEND_AST_ARG_LIST, only) : zend_ast_create_list(0, ZEND_AST_ARG_LIST);
}

static zend_ast *ask(const char *method, zend_ast *argument)
{
	return zend_ast_create(ZEND_AST_STATIC_CALL, seam_class(), text(method), arguments(argument));
}

static zend_ast *advice(const zend_string *key)
{
	zend_ast *table = zend_ast_create(ZEND_AST_STATIC_PROP, seam_class(), text("advice"));
	return zend_ast_create(ZEND_AST_DIM, table, text(ZSTR_VAL(key)));
}

static zend_ast *both(zend_ast *first, zend_ast *second)
{
	return zend_ast_create_list(2, ZEND_AST_STMT_LIST, first, second);
}

static zend_ast *when(zend_ast *condition, zend_ast *statement)
{
	return zend_ast_create_list(1, ZEND_AST_IF, zend_ast_create(ZEND_AST_IF_ELEM, condition, statement));
}

static zend_ast *adoption(const zend_string *key)
{
	zend_ast *object = zend_ast_create(ZEND_AST_VAR, text("this"));
	zend_ast *call = zend_ast_create(ZEND_AST_CALL, advice(key), arguments(object));
	return when(zend_ast_create(ZEND_AST_ISSET, advice(key)), call);
}

static bool returns(const zend_ast_decl *function, const char *type)
{
	zend_ast *declared = function->child[3];
	return declared && declared->kind == ZEND_AST_ZVAL && strcasecmp(ZSTR_VAL(zend_ast_get_str(declared)), type) == 0;
}

/* Leaves out what cannot be called again in its own place. */
static void divert(zend_ast_decl *function, const zend_string *key)
{
	if ((function->flags & (ZEND_ACC_GENERATOR | ZEND_ACC_RETURN_REFERENCE)) || returns(function, "never")) {
		return;
	}
	zend_ast *is_armed = zend_ast_create(ZEND_AST_ISSET, advice(key));
	zend_ast *call = zend_ast_create(ZEND_AST_CALL, advice(key), arguments(ask("call", NULL)));
	zend_ast *leave = returns(function, "void")
		? both(call, zend_ast_create(ZEND_AST_RETURN, NULL))
		: zend_ast_create(ZEND_AST_RETURN, call);
	zend_ast *seam = when(zend_ast_create(ZEND_AST_AND, is_armed, ask("isOutermost", NULL)), leave);
	function->child[2] = both(seam, function->child[2]);
}

static zend_ast_decl *as_method(zend_ast *member)
{
	zend_ast_decl *method = (zend_ast_decl *) member;
	return member && member->kind == ZEND_AST_METHOD && method->child[2] ? method : NULL;
}

static bool is_constructor(const zend_ast_decl *method)
{
	return method && zend_string_equals_literal_ci(method->name, "__construct");
}

static void add_to_class(zend_ast_decl *class, const zend_string *key)
{
	zend_ast_list *members = zend_ast_get_list(class->child[2]);
	bool has_constructor = false;
	for (uint32_t i = 0; i < members->children; i++) {
		has_constructor |= is_constructor(as_method(members->child[i]));
	}
	bool adopts = wants_member(key, "__construct");
	bool is_trait = class->flags & ZEND_ACC_TRAIT;
	bool adopts_at_calls = adopts && (!has_constructor || is_trait || wants_member(key, "*"));

	for (uint32_t i = 0; i < members->children; i++) {
		zend_ast_decl *method = as_method(members->child[i]);
		if (!method) {
			continue;
		}
		CG(zend_lineno) = method->start_lineno;
		if (is_constructor(method)) {
			if (adopts) {
				zend_ast *catches = zend_ast_create_list(0, ZEND_AST_CATCH_LIST);
				zend_string *own = join(key, "::", ZEND_STRL("__construct"));
				CG(zend_lineno) = method->end_lineno;
				method->child[2] = zend_ast_create(ZEND_AST_TRY, method->child[2], catches, adoption(own));
				zend_string_release(own);
			}
			continue;
		}
		zend_string *own = join(key, "::", ZSTR_VAL(method->name), ZSTR_LEN(method->name));
		if (wants(own)) {
			divert(method, own);
		}
		zend_string_release(own);
		if (adopts_at_calls && !(method->flags & ZEND_ACC_STATIC)) {
			method->child[2] = both(adoption(key), method->child[2]);
		}
	}
}

static void add_to_declaration(zend_ast **slot, const zend_string *namespace)
{
	zend_ast_decl *declaration = (zend_ast_decl *) *slot;
	bool is_class = declaration->kind == ZEND_AST_CLASS;
	zend_string *key = join(namespace, ZSTR_LEN(namespace) ? "\\" : "", ZSTR_VAL(declaration->name), ZSTR_LEN(declaration->name));
	if (!is_class) {
		zend_string *name = key;
		key = join(name, "()", "", 0);
		zend_string_release(name);
	}
	if (wants(key)) {
		CG(zend_lineno) = declaration->start_lineno;
		if (is_class) {
			add_to_class(declaration, key);
		} else {
			divert(declaration, key);
		}
		CG(zend_lineno) = declaration->end_lineno;
		*slot = both(*slot, ask("declared", text(ZSTR_VAL(key))));
	}
	zend_string_release(key);
}

/* Finds the declarations of a file's top level, also the conditional ones. */
static void visit(zend_ast **slot, const zend_string **namespace)
{
	zend_ast *node = *slot;
	switch (node ? node->kind : 0) {
		case ZEND_AST_STMT_LIST:
		case ZEND_AST_IF:
			for (uint32_t i = 0; i < zend_ast_get_list(node)->children; i++) {
				visit(&zend_ast_get_list(node)->child[i], namespace);
			}
			break;
		case ZEND_AST_NAMESPACE:
			*namespace = node->child[0] ? zend_ast_get_str(node->child[0]) : ZSTR_EMPTY_ALLOC();
			ZEND_FALLTHROUGH;
		case ZEND_AST_IF_ELEM:
		case ZEND_AST_DECLARE:
			visit(&node->child[1], namespace);
			break;
		case ZEND_AST_CLASS:
		case ZEND_AST_FUNC_DECL:
			add_to_declaration(slot, *namespace);
			break;
	}
}

static void process(zend_ast *file)
{
	if (next_process) {
		next_process(file);
	}
	const zend_string *namespace = ZSTR_EMPTY_ALLOC();
	uint32_t line = CG(zend_lineno);
	visit(&file, &namespace);
	CG(zend_lineno) = line;
}

void fs_seams_install(fs_seam_filter filter, const char *identity, size_t length)
{
	is_listed = filter;
	next_process = zend_ast_process;
	zend_ast_process = process;
	zend_add_system_entropy("fiber_scheduler", "zend_ast_process", identity, length);
}

void fs_seams_uninstall(void)
{
	if (zend_ast_process == process) {
		zend_ast_process = next_process;
	}
}

static bool is_user_function(const zend_execute_data *frame)
{
	return frame && frame->func && frame->func->type == ZEND_USER_FUNCTION && frame->func->common.function_name;
}

bool fs_seam_is_outermost(void)
{
	const zend_execute_data *seamed = EG(current_execute_data)->prev_execute_data;
	const zend_execute_data *caller = seamed ? seamed->prev_execute_data : NULL;
	/* The frame is no closure if the engine made the call by itself, as it does for a destructor. */
	return !is_user_function(caller)
		|| !(ZEND_CALL_INFO(seamed) & ZEND_CALL_CLOSURE)
		|| !zend_string_equals_literal(caller->func->common.function_name, "runBody")
		|| !caller->func->common.scope
		|| !zend_string_equals_literal(caller->func->common.scope->name, "Scheduler\\Rules\\Call");
}

static void collect_arguments(zend_execute_data *frame, zval *out)
{
	const zend_op_array *code = &frame->func->op_array;
	array_init_size(out, ZEND_CALL_NUM_ARGS(frame));
	for (uint32_t i = 0; i < ZEND_CALL_NUM_ARGS(frame); i++) {
		/* Those beyond the parameters lie behind the variables and temporaries. */
		zval *argument = ZEND_CALL_VAR_NUM(frame, i < code->num_args ? i : code->last_var + code->T + i - code->num_args);
		if (Z_ISUNDEF_P(argument)) {
			argument = &EG(uninitialized_zval);
		}
		Z_TRY_ADDREF_P(argument);
		zend_hash_next_index_insert_new(Z_ARRVAL_P(out), argument);
	}
	if (ZEND_CALL_INFO(frame) & ZEND_CALL_HAS_EXTRA_NAMED_PARAMS) {
		zend_hash_copy(Z_ARRVAL_P(out), frame->extra_named_params, zval_add_ref);
	}
}

void fs_seam_call(zval *out)
{
	zend_execute_data *frame = EG(current_execute_data)->prev_execute_data;
	if (!is_user_function(frame) || (frame->func->common.fn_flags & (ZEND_ACC_CLOSURE | ZEND_ACC_FAKE_CLOSURE)) == ZEND_ACC_CLOSURE) {
		ZVAL_NULL(out);
		return;
	}
	zval *object = Z_TYPE(frame->This) == IS_OBJECT ? &frame->This : NULL;
	zend_class_entry *class = object ? Z_OBJCE_P(object) : frame->func->common.scope ? Z_CE(frame->This) : NULL;
	zval item;
	array_init_size(out, 4);
#if PHP_VERSION_ID >= 80600
	zend_create_fake_closure(&item, frame->func, frame->func->common.scope, class, object ? Z_OBJ_P(object) : NULL);
#else
	zend_create_fake_closure(&item, frame->func, frame->func->common.scope, class, object);
#endif
	add_next_index_zval(out, &item);
	collect_arguments(frame, &item);
	add_next_index_zval(out, &item);
	if (object) {
		ZVAL_OBJ_COPY(&item, Z_OBJ_P(object));
	} else {
		ZVAL_NULL(&item);
	}
	add_next_index_zval(out, &item);
	add_next_index_str(out, class ? zend_string_copy(class->name) : ZSTR_EMPTY_ALLOC());
}

bool fs_seam_exists(const char *key, size_t length)
{
	const char *colons = zend_memnstr(key, "::", 2, key + length);
	const zend_function *function = NULL;
	if (colons) {
		const zend_class_entry *class = zend_hash_str_find_ptr(EG(class_table), key, colons - key);
		function = class ? zend_hash_str_find_ptr(&class->function_table, colons + 2, key + length - colons - 2) : NULL;
	} else if (length > 2) {
		function = zend_hash_str_find_ptr(EG(function_table), key, length - 2);
	}
	for (int i = 0; function && function->type == ZEND_USER_FUNCTION && i < (int) function->op_array.last_literal; i++) {
		const zval *literal = &function->op_array.literals[i];
		if (Z_TYPE_P(literal) == IS_STRING && zend_string_equals_cstr(Z_STR_P(literal), key, length)) {
			return true;
		}
	}
	return false;
}

/* Adds the keys of the class, its parents and all their traits to `found`, as far as `wanted` has them. */
static void find_ancestors(const zend_class_entry *class, const HashTable *wanted, HashTable *found)
{
	for (; class; class = class->parent) {
		zend_string *key = zend_string_tolower(class->name);
		if (zend_hash_exists(wanted, key)) {
			zend_hash_add_empty_element(found, key);
		}
		zend_string_release(key);
		for (uint32_t i = 0; i < class->num_traits; i++) {
			find_ancestors(zend_hash_find_ptr(EG(class_table), class->trait_names[i].lc_name), wanted, found);
		}
	}
}

void fs_find_instances(zval *wanted, zval *out)
{
	HashTable by_class;
	zend_hash_init(&by_class, 256, NULL, ZVAL_PTR_DTOR, false);
	array_init(out);
	for (uint32_t number = 1; Z_TYPE_P(wanted) == IS_ARRAY && number < EG(objects_store).top; number++) {
		zend_object *object = EG(objects_store).object_buckets[number];
		if (!IS_OBJ_VALID(object) || object->ce->type != ZEND_USER_CLASS || (OBJ_FLAGS(object) & IS_OBJ_FREE_CALLED)
			|| (GC_TYPE_INFO(object) >= FS_DOOMED_FROM && GC_TYPE_INFO(object) < FS_DOOMED_UNTIL)) {
			continue;
		}
		zval *keys = zend_hash_lookup(&by_class, object->ce->name);
		if (Z_TYPE_P(keys) == IS_NULL) {
			array_init(keys);
			find_ancestors(object->ce, Z_ARRVAL_P(wanted), Z_ARRVAL_P(keys));
		}
		zend_string *key;
		ZEND_HASH_FOREACH_STR_KEY(Z_ARRVAL_P(keys), key) {
			zval *objects = zend_hash_lookup(Z_ARRVAL_P(out), key);
			if (Z_TYPE_P(objects) == IS_NULL) {
				array_init(objects);
			}
			GC_ADDREF(object);
			add_next_index_object(objects, object);
		} ZEND_HASH_FOREACH_END();
	}
	zend_hash_destroy(&by_class);
}
