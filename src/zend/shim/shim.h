/* What Rust cannot reach directly: macros, inline functions, setjmp, and calls whose arguments differ by build. */

#pragma once

#include "php.h"

#include "SAPI.h"
#include "ext/date/php_date.h"
#include "ext/json/php_json.h"
#include "ext/spl/spl_exceptions.h"
#include "ext/standard/basic_functions.h"
#include "ext/standard/file.h"
#include "ext/standard/info.h"
#include "php_network.h"
#include "zend_closures.h"
#include "zend_enum.h"
#include "zend_exceptions.h"
#include "zend_extensions.h"
#include "zend_fibers.h"
#include "zend_generators.h"
#include "zend_interfaces.h"
#include "zend_observer.h"
#include "zend_weakrefs.h"

/* The extension's own struct, which ends with this zend_object. */
#define OWNER(object) ((void *) ((char *) (object) - (object)->handlers->offset))

zend_executor_globals *fs_executor_globals(void);
zend_compiler_globals *fs_compiler_globals(void);
php_core_globals *fs_core_globals(void);
zend_output_globals *fs_output_globals(void);
php_basic_globals *fs_basic_globals(void);
php_file_globals *fs_file_globals(void);

/* Returns false if `body` bailed out. */
bool fs_try(void (*body)(void *), void *data);
void fs_bailout(void);
bool fs_lift_memory_limit(void);
void fs_restore_memory_limit(bool was_refusing_calls);
void fs_watch_errors(void);
void fs_forget_errors(void);
bool fs_has_bailed_out(void);
bool fs_had_fatal_error(void);
void fs_handle_interrupt(void);
bool fs_has_signal_handler(int signal, const struct sigaction *installed);

void *fs_alloc(size_t size);
void fs_free(void *memory);
void *fs_object_alloc(size_t size, zend_class_entry *class);
void fs_set_create_object(zend_class_entry *class, zend_object *(*create)(zend_class_entry *));
void fs_untype_parameters(zend_class_entry *class);
bool fs_is_untyped(const zend_internal_arg_info *parameter);
void fs_string(zval *out, const char *bytes, size_t length);
void fs_string_release(zend_string *string);
void fs_array(zval *out);
void fs_assign_reference(zval *reference, zval *value);
void fs_table_free(HashTable *table);
void fs_native_closure(zval *out, const char *name, zif_handler handler);
void fs_gc_add(zend_get_gc_buffer *buffer, zval *value);
void fs_gc_use(zend_get_gc_buffer *buffer, zval **table, int *count);

bool fs_context_init(zend_fiber_context *context, void *kind, zend_fiber_coroutine entry);
char *fs_context_lowest_address(const zend_fiber_context *context);
/* Gives the running context a VM stack, and returns its bottom frame. */
zend_execute_data *fs_vm_stack_enter(zend_fiber_context *context);
void fs_vm_stack_free(zend_vm_stack stack);
int fs_configured_error_reporting(void);

/* Null if the extension has none. */
void *fs_module_globals(const zend_module_entry *module);
/* For a setting that is declared with STD_PHP_INI_ENTRY. */
void *fs_setting_globals(const zend_ini_entry *setting);
/* The table that the request evaluates the class's constants in. */
HashTable *fs_class_constants(zend_class_entry *class);
void fs_resource(zval *out, zend_resource *resource);
char *fs_text_copy(const char *text);
timelib_error_container *fs_date_errors_copy(const timelib_error_container *errors);
void fs_date_errors_free(timelib_error_container *errors);

/* Marks a reference as the home of an isolated variable. PHP has no use for this flag there, and clears it in new ones. */
enum { FS_HOME_FLAG = 1 << 9 };
/* A collection that is under way will free an object whose GC_TYPE_INFO is in this range, whatever holds it by then:
 * it has a place in the collector's buffer, and is black. */
enum { FS_DOOMED_FROM = 1 << GC_INFO_SHIFT, FS_DOOMED_UNTIL = 1 << 30 };

/* None of these eight runs PHP code or bails out. */
zend_reference *fs_reference_new(void);
void fs_reference_constrain(zend_reference *reference, zend_property_info *property);
void fs_reference_unconstrain(zend_reference *reference, zend_property_info *property);
zval *fs_table_add_null(HashTable *table, zend_string *key);
void fs_table_note_undefined(HashTable *table);
/* Makes those that lie in the global symbol table stay where they are, like compiled variables. The table moves to new
 * memory, and the old is kept for the rest of the request. */
void fs_pin_globals(zval *const *slots, size_t count);
HashTable *fs_own_properties(zend_object *object);
/* `copy` must not be the last holder of its array. */
void fs_part_from_loops(zval *copy);
/* Gives an array the values of the homes that it holds. */
void fs_part_from_homes(zval *array);
/* Makes the object's clones and casts get the values of its homes, where PHP would give them the references. */
void fs_keep_homes_from_copies(zend_object *object);

zval *fs_static_property(zend_property_info *property, zend_string *name);
/* Null if the function has none. */
HashTable *fs_static_variables(zend_function *function);
bool fs_is_property_typed(const zend_property_info *property);
bool fs_is_property_virtual(const zend_property_info *property, const zend_object *object);
/* The object that holds the properties, or null if a lazy object's initializer throws. */
zend_object *fs_initialized(zend_object *object);
/* Writes a WeakReference to `out`, and gives where that keeps its object. */
zend_object *const *fs_weak_reference(zval *out, zend_object *object);
/* Adds string to the type of the method's first parameter. */
void fs_accept_string(zend_class_entry *class, const char *method);

/* Runs an internal function's handler, with no observer told and whatever exception is pending. */
void fs_call_unseen(zend_function *function, zval *arguments, uint32_t count, zval *out);
/* `value` may be null. Returns false if the extension refuses it. */
bool fs_ini_put(zend_ini_entry *entry, zend_string *value, bool tell_extension);
/* Writes nothing if the directory has been removed. */
void fs_working_directory(zval *out);

ssize_t fs_stream_read(php_stream *stream, char *buffer, size_t size);
ssize_t fs_stream_write(php_stream *stream, const char *bytes, size_t size);
/* Writes what comes out of the stream's write filters to `out`, or nothing if they fail. */
void fs_stream_run_write_filters(php_stream *stream, const char *bytes, size_t size, zval *out);
void fs_stream_unread(php_stream *stream, const char *bytes, size_t size);

void fs_stream_detach(php_stream *stream);
void fs_filter_stream(zval *filter, zval *out);
void fs_pipe_process(php_stream *pipe, zval *out);
void fs_process_pipes(zval *process, zval *out);
int fs_persistent_socket(const char *id, size_t length);
void *fs_persistent_payload(const char *id, size_t length);
zend_string *fs_persistent_id(uintptr_t payload);
zend_object *fs_object_by_number(uint32_t number);
bool fs_object_holds(zend_object *object, zend_resource *resource);
void fs_detach_reference(zval *slot, zval *original);

/* Reads the file's text. If that fails, it raises what the compiler would. */
bool fs_source_read(zend_file_handle *file, int kind);
void fs_source_replace(zend_file_handle *file, const char *text, size_t length);
/* Keeps opcache's files apart from those of a PHP that does not rewrite them. */
void fs_source_mark_cache(const char *version);

typedef bool (*fs_seam_filter)(const char *key, size_t length);
/* `identity` keeps opcache's files apart from those that were compiled with other seams. */
void fs_seams_install(fs_seam_filter filter, const char *identity, size_t length);
void fs_seams_uninstall(void);
/* These two look at the function that called the running internal one. */
bool fs_seam_is_outermost(void);
void fs_seam_call(zval *out);
bool fs_seam_exists(const char *key, size_t length);
void fs_find_instances(zval *wanted, zval *out);

/* Searches with a resolver state of its own, so that it can run on any thread. */
int fs_dns_search(void *function, const char *name, int class, int type, unsigned char *answer, int size, int *error);
void fs_dns_set_error(void *state, int error);

/* Each expects one of ext-sockets' objects. */
int fs_socket_descriptor(zend_object *socket);
zval *fs_socket_stream(zend_object *socket);

/* Turns the JIT off, and keeps opcache's files apart from those of a PHP without our instruction handlers. */
void fs_access_prepare(void);
/* The handler that an instruction, which is not the last, would have without an extension's. Not for threads. */
const void *fs_access_own_handler(const zend_op *opline);
#define FS_PACKED_ARRAY HASH_FLAG_PACKED
#define FS_NO_PROPERTY 0
#define FS_DYNAMIC_PROPERTY 1
/* The offset of the property that the running instruction names, or one of those two. */
uint32_t fs_access_property(zend_execute_data *frame, zend_object *object, zend_string *name);
zend_property_info *fs_access_declaration(zend_object *object, uint32_t offset);
/* The class whose static property the running instruction names, if it is loaded. */
zend_class_entry *fs_access_class(zend_execute_data *frame);
/* Its default value, until the class is first used. */
zval *fs_access_static_property(const zend_property_info *info);
HashTable *fs_access_static_variables(zend_function *function);
/* The key that a foreach by reference comes to next, with no reference of its own. Undefined if there is none. */
void fs_access_next_key(zval *iterated, zval *out);
zend_object *fs_access_closure(zend_function *function);
/* Null unless there is one, and its freeing has not begun. */
zend_object *fs_access_object(uint32_t handle);
bool fs_access_takes_reference(const zend_function *function, uint32_t number);
/* A set of objects. `freed` gets the handle of each as it leaves. */
HashTable *fs_access_new_weak_table(dtor_func_t freed);
void fs_access_add_weakly(HashTable *table, zend_object *object);
void fs_access_free_weak_table(HashTable *table);

#if PHP_VERSION_ID >= 80600
void fs_call_known_function(zend_function *function, zend_object *object, zend_class_entry *scope, zval *out,
	uint32_t count, zval *arguments, HashTable *named);
/* `kind` is "b", "d", "l", "P" or "S". */
zend_result fs_parse_parameter(int flags, uint32_t number, zval *value, const char *kind, ...);
#endif
