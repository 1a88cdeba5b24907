#include "shim.h"

#include "ext/spl/spl_directory.h"

/* The file's name, or the directory that an iterator lists. It is NULL before the constructor has run. */
zend_string *fs_file_info_path(zend_object *object)
{
	spl_filesystem_object *info = OWNER(object);
	return info->type == SPL_FS_DIR ? info->path : info->file_name;
}

/* Unlike clearstatcache(), it leaves the cache of real paths alone. */
void fs_forget_stats(void)
{
	zend_string **names[] = {&BG(CurrentStatFile), &BG(CurrentLStatFile)};
	for (size_t i = 0; i < 2; i++) {
		if (*names[i]) {
			zend_string_release(*names[i]);
			*names[i] = NULL;
		}
	}
}
