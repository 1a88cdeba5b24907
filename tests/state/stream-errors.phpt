--TEST--
Each task collects and keeps its own stream errors
--EXTENSIONS--
openssl
--SKIPIF--
<?php
if (!function_exists('stream_last_errors')) {
    exit('skip stream_last_errors() needs PHP 8.6');
}
?>
--FILE--
<?php
require __DIR__ . '/../hooks/support/hooks.php';

$server = new LoopbackServer();
$job = fn (string $path, StreamErrorMode $mode) => function () use ($server, $path, $mode) {
    stream_clear_errors();
    $context = stream_context_create(['stream' => ['error_mode' => $mode, 'error_store' => StreamErrorStore::All]]);
    $result = outcome(fn () => file_get_contents($server->url($path), context: $context));
    usleep(5000);

    return [$result, array_map(fn (StreamError $error) => $error->message, stream_last_errors())];
};
$jobs = [
    $job('/status/404', StreamErrorMode::Silent),
    $job('/delay/10/fine', StreamErrorMode::Exception),
    $job('/status/500', StreamErrorMode::Exception),
    ...array_fill(0, 12, $job('/redirect/status/403', StreamErrorMode::Silent)),
];
$serial = array_map(fn (Closure $job) => $job(), $jobs);
stream_clear_errors();
show('results', array_column(array_slice($serial, 0, 4), 0));
show('different lists of errors', count(array_unique(array_column($serial, 1), SORT_REGULAR)));
show('tasks get the same', (new Scheduler())->all($jobs) === $serial);
show('a later task starts with', inTask(stream_last_errors(...)));
?>
--EXPECT--
results: ["false", "\"fine\"", "throws StreamException", "false"]
different lists of errors: 4
tasks get the same: true
a later task starts with: []
