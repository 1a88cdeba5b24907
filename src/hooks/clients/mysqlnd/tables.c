/* The tables of methods in which we stand in front of mysqlnd. PHP does not fill them anew when it starts again. */

#include "shim.h"

#if __has_include("ext/mysqlnd/mysqlnd.h")
#include "ext/mysqlnd/mysqlnd.h"

#include "ext/mysqlnd/mysqlnd_ext_plugin.h"

/* Gives null after the last. */
void *fs_mysqlnd_table(void *plugin_methods, size_t index, size_t *size)
{
	struct st_mysqlnd_plugin_methods_xetters *methods = plugin_methods;
#define TABLE(name) {methods->name.get(), sizeof *methods->name.get()}
	const struct {
		void *start;
		size_t size;
	} tables[] = {
		TABLE(object_factory), TABLE(connection), TABLE(connection_data), TABLE(result), TABLE(statement),
		TABLE(protocol), TABLE(pfc), TABLE(vio), TABLE(error_info), {NULL, 0},
	};
#undef TABLE
	*size = tables[index].size;
	return tables[index].start;
}
#else
void *fs_mysqlnd_table(void *plugin_methods, size_t index, size_t *size) { return NULL; }
#endif
