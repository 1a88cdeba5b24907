/* Reads the objects of ext-sqlite3, which installs no header for them, and PDO's driver. */

#include "shim.h"

#include "ext/pdo/php_pdo_driver.h"

/* How each of the extension's structs begins. */
typedef struct {
	unsigned char is_open;
	void *database;
} fs_sqlite_link;

typedef struct {
	void *statement;
	fs_sqlite_link *link;
} fs_sqlite_statement;

typedef struct {
	fs_sqlite_link *link;
} fs_sqlite_result;

typedef struct {
	zend_long number;
	zend_string *name;
	zend_long type;
	zval value;
} fs_sqlite_parameter;

static void *database_of(fs_sqlite_link *link) { return link && link->is_open ? link->database : NULL; }

void *fs_sqlite_of_link(zend_object *link) { return database_of(OWNER(link)); }

void *fs_sqlite_of_statement(zend_object *statement)
{
	return database_of(((fs_sqlite_statement *) OWNER(statement))->link);
}

void *fs_sqlite_of_result(zend_object *result) { return database_of(((fs_sqlite_result *) OWNER(result))->link); }

/* pdo_sqlite_db_handle begins with its sqlite3. */
void *fs_sqlite_of_pdo(uintptr_t connection)
{
	pdo_dbh_t *dbh = (pdo_dbh_t *) connection;
	return dbh->driver_data && strcmp(dbh->driver->driver_name, "sqlite") == 0 ? *(void **) dbh->driver_data : NULL;
}

/* Gives the next resource that is bound, or null. `position` starts at 0. A statement's struct ends with the table. */
zval *fs_sqlite_next_resource(zend_object *statement, HashPosition *position)
{
	HashTable *bound = ((HashTable **) statement)[-1];
	while (bound && *position < bound->nNumUsed) {
		zval *entry = ZEND_HASH_ELEMENT(bound, (*position)++);
		if (!Z_ISUNDEF_P(entry)) {
			zval *value = &((fs_sqlite_parameter *) Z_PTR_P(entry))->value;
			ZVAL_DEREF(value);
			if (Z_TYPE_P(value) == IS_RESOURCE) {
				return value;
			}
		}
	}
	return NULL;
}
