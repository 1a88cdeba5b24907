/* Reads mysqli's objects. Each function expects the class that its parameter names. */

#include "shim.h"

#if __has_include("ext/mysqlnd/mysqlnd.h")
#include "mysqli_layout.h"

void *fs_mysqli_connection(zend_object *link)
{
	fs_mysqli_link *mysql = fs_mysqli_payload(link);
	return mysql && mysql->mysql ? mysql->mysql->data : NULL;
}

void *fs_mysqli_statement_connection(zend_object *statement)
{
	fs_mysqli_statement *inner = fs_mysqli_payload(statement);
	return inner && inner->stmt && inner->stmt->data ? inner->stmt->data->conn : NULL;
}

void *fs_mysqli_result_connection(zend_object *result)
{
	MYSQLND_RES *inner = fs_mysqli_payload(result);
	return inner && inner->unbuf ? inner->conn : NULL;
}

/* A buffered result's connection, if that shows an error. */
void *fs_mysqli_failed_connection(zend_object *result)
{
	MYSQLND_RES *inner = fs_mysqli_payload(result);
	return inner && !inner->unbuf && inner->conn && inner->conn->error_info->error_no ? inner->conn : NULL;
}

/* Gives null after the last. */
zval *fs_mysqli_parameter(zend_object *statement, unsigned index)
{
	fs_mysqli_statement *inner = fs_mysqli_payload(statement);
	MYSQLND_STMT_DATA *data = inner && inner->stmt ? inner->stmt->data : NULL;
	return data && data->param_bind && index < data->param_count ? &data->param_bind[index].zv : NULL;
}

/* The persistent connections that no link has, one for each `index`, and then null. */
void *fs_mysqli_spare_connection(size_t index)
{
	zend_string *id;
	zend_resource *entry;
	ZEND_HASH_MAP_FOREACH_STR_KEY_PTR(&EG(persistent_list), id, entry) {
		if (id && entry->type >= 0 && entry->ptr && strncmp(ZSTR_VAL(id), "mysqli_", strlen("mysqli_")) == 0) {
			zend_ptr_stack *spares = entry->ptr;
			if (index < (size_t) spares->top) {
				return ((MYSQLND *) spares->elements[index])->data;
			}
			index -= spares->top;
		}
	} ZEND_HASH_FOREACH_END();
	return NULL;
}
#else
void *fs_mysqli_connection(zend_object *link) { return NULL; }
void *fs_mysqli_statement_connection(zend_object *statement) { return NULL; }
void *fs_mysqli_result_connection(zend_object *result) { return NULL; }
void *fs_mysqli_failed_connection(zend_object *result) { return NULL; }
zval *fs_mysqli_parameter(zend_object *statement, unsigned index) { return NULL; }
void *fs_mysqli_spare_connection(size_t index) { return NULL; }
#endif
