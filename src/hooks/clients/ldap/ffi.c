/* Reads ext-ldap's objects. */

#include "shim.h"

/* An LDAP\Connection begins with its LDAP, and an LDAP\Result with its LDAPMessage. Each is null once it is closed. */
void *fs_ldap_payload(zend_object *object) { return *(void **) OWNER(object); }
