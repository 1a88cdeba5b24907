/* host STARTUPS THREADS SCRIPT: starts PHP that often, and each time runs the script on that many threads at once. */

#include <pthread.h>
#include <sapi/embed/php_embed.h>

static void execute(const char *script)
{
	zend_file_handle file;
	zend_stream_init_filename(&file, script);
	php_execute_script(&file);
	zend_destroy_file_handle(&file);
}

#ifdef ZTS
static void *serve(void *script)
{
	ts_resource(0);
	for (int request = 0; request < 3; request++) {
		php_request_startup();
		SG(headers_sent) = 1;
		execute(script);
		php_request_shutdown(NULL);
	}
	ts_free_thread();
	return NULL;
}
#endif

int main(int count, char **arguments)
{
	for (int left = atoi(arguments[1]); left > 0; left--) {
		if (php_embed_init(1, arguments) != SUCCESS) {
			return 1;
		}
#ifdef ZTS
		pthread_t threads[64];
		for (int index = 0; index < atoi(arguments[2]); index++) {
			pthread_create(&threads[index], NULL, serve, arguments[3]);
		}
		for (int index = 0; index < atoi(arguments[2]); index++) {
			pthread_join(threads[index], NULL);
		}
#endif
		if (atoi(arguments[2]) == 0) {
			execute(arguments[3]);
		}
		php_embed_shutdown();
	}
	return 0;
}
