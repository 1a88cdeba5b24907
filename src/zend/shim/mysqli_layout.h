/*
 * Where mysqli keeps what we read. PHP has no header for it when mysqli is added later, as in the Docker images.
 * Wherever that header is installed, the compiler checks this against it.
 */

#pragma once

#include "ext/mysqlnd/mysqlnd.h"

#if PHP_VERSION_ID >= 80700
#error "Compare this file with ext/mysqli/php_mysqli_structs.h"
#endif

typedef struct {
	MYSQLND *mysql;
	void *key;
#if PHP_VERSION_ID < 80600
	void *unread[3];
#endif
	unsigned int multi_query;
	bool persistent;
} fs_mysqli_link;

typedef struct {
	MYSQLND_STMT *stmt;
#if PHP_VERSION_ID < 80600
	void *unread[8];
#endif
	char *query;
} fs_mysqli_statement;

/* One of the above or a MYSQLND_RES, by the object's class. Null once it is closed. */
static inline void *fs_mysqli_payload(zend_object *object)
{
	void **resource = *(void ***) OWNER(object);
	return resource ? *resource : NULL;
}

#if __has_include("ext/mysqli/php_mysqli_structs.h")
#include "ext/mysqli/php_mysqli_structs.h"

#define SAME_PLACE(ours, theirs, field) _Static_assert(offsetof(ours, field) == offsetof(theirs, field), #field)
SAME_PLACE(fs_mysqli_link, MY_MYSQL, mysql);
SAME_PLACE(fs_mysqli_link, MY_MYSQL, persistent);
SAME_PLACE(fs_mysqli_statement, MY_STMT, stmt);
SAME_PLACE(fs_mysqli_statement, MY_STMT, query);
_Static_assert(offsetof(mysqli_object, ptr) == 0 && offsetof(MYSQLI_RESOURCE, ptr) == 0, "payload");
_Static_assert(offsetof(mysqli_plist_entry, free_links) == 0, "spare links");
#endif
