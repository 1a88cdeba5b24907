/* Reads ext-pgsql's objects. */

#include "shim.h"

/* PgSql\Connection, Result and Lob all begin with their PGconn. */
void *fs_pgsql_connection(zend_object *object) { return *(void **) OWNER(object); }

void fs_pgsql_replace(zend_class_entry *class, uintptr_t connection, void *replacement)
{
	for (uint32_t number = 1; number < EG(objects_store).top; number++) {
		zend_object *object = fs_object_by_number(number);
		if (object && object->ce == class && (uintptr_t) fs_pgsql_connection(object) == connection) {
			*(void **) OWNER(object) = replacement;
		}
	}
}

/* A PgSql\Connection goes on with its hash and its notices. */
zval *fs_pgsql_last_notice(zend_object *link)
{
	HashTable *notices = ((void **) OWNER(link))[2];
	return notices && notices->nNumOfElements ? zend_hash_index_find(notices, notices->nNextFreeElement - 1) : NULL;
}
