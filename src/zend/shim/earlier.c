/* Functions that PHP no longer exports from 8.6. */

#include "shim.h"

#if PHP_VERSION_ID >= 80600
void fs_call_known_function(zend_function *function, zend_object *object, zend_class_entry *scope, zval *out,
	uint32_t count, zval *arguments, HashTable *named)
{
	zend_call_known_function(function, object, scope, out, count, arguments, named);
}

zend_result fs_parse_parameter(int flags, uint32_t number, zval *value, const char *kind, ...)
{
	va_list rest;
	va_start(rest, kind);
	void *out = va_arg(rest, void *);
	va_end(rest);

	bool is_null, fits;
	zend_expected_type expected;
	ZVAL_DEREF(value);
	switch (*kind) {
		case 'b': expected = Z_EXPECTED_BOOL, fits = zend_parse_arg_bool(value, out, &is_null, false, number); break;
		case 'd': expected = Z_EXPECTED_DOUBLE, fits = zend_parse_arg_double(value, out, &is_null, false, number); break;
		case 'l': expected = Z_EXPECTED_LONG, fits = zend_parse_arg_long(value, out, &is_null, false, number); break;
		case 'P': expected = Z_EXPECTED_PATH, fits = zend_parse_arg_path_str(value, out, false, number); break;
		default: expected = Z_EXPECTED_STRING, fits = zend_parse_arg_str(value, out, false, number);
	}
	if (!fits) {
		zend_wrong_parameter_type_error(number, expected, value);
	}
	return fits ? SUCCESS : FAILURE;
}
#endif
