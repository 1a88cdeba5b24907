/* The text of a file that is about to be compiled. */

#include "shim.h"

#include "zend_system_id.h"

bool fs_source_read(zend_file_handle *file, int kind)
{
	char *text;
	size_t length;
	if (zend_stream_fixup(file, &text, &length) == SUCCESS) {
		return true;
	}
	/* As compile_file() does. Leaving it to that would try to open the file again, and warn twice. */
	if (!EG(exception)) {
		zend_message_dispatcher(kind == ZEND_REQUIRE ? ZMSG_FAILED_REQUIRE_FOPEN : ZMSG_FAILED_INCLUDE_FOPEN,
			ZSTR_VAL(file->filename));
	}
	return false;
}

void fs_source_replace(zend_file_handle *file, const char *text, size_t length)
{
	/* The scanner reads past the end. */
	char *padded = ecalloc(1, length + ZEND_MMAP_AHEAD);
	memcpy(padded, text, length);
	efree(file->buf);
	file->buf = padded;
	file->len = length;
}

void fs_source_mark_cache(const char *version)
{
	zend_add_system_entropy("fiber_scheduler", "zend_compile_file", version, strlen(version));
}
