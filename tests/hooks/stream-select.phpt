--TEST--
stream_select in a task: results as in plain PHP, at any descriptor number
--EXTENSIONS--
posix
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$select = function (?array $read, ?array $write, ?int $seconds, ?int $microseconds = null): array {
    $except = null;
    $count = stream_select($read, $write, $except, $seconds, $microseconds);

    return [$count, array_keys($read ?? []), array_keys($write ?? [])];
};
[$quiet, $quietPeer] = blockingPair();
[$chatty, $chattyPeer] = blockingPair();
[$buffered, $bufferedPeer] = blockingPair();
[$ended] = blockingPair();
fwrite($chattyPeer, 'x');
fwrite($bufferedPeer, "one\ntwo\n");
fgets($buffered);

stream_wrapper_register('plain', get_class(new class {
    public $context;

    public function stream_open(): bool
    {
        return true;
    }
}));
showParity([
    'times out' => fn () => $select([$quiet], null, 0, 10_000),
    'polls' => fn () => $select([$quiet], null, 0),
    'keeps keys' => fn () => $select(['quiet' => $quiet, 'chatty' => $chatty, 7 => $ended], ['out' => $quiet], null),
    'one stream twice' => fn () => $select(['a' => $chatty, 'b' => $chatty], ['c' => $chatty], null),
    'bytes in the buffer' => fn () => $select(['quiet' => $quiet, 'buffered' => $buffered], ['out' => $quiet], null),
    'a regular file' => fn () => $select([fopen(__FILE__, 'r'), $quiet], null, null),
    'a memory stream' => fn () => $select([fopen('php://memory', 'r'), $chatty], null, null),
    'a wrapper with no descriptor' => fn () => outcome(fn () => $select([fopen('plain://', 'r')], null, 0)),
    'no streams' => fn () => outcome(fn () => $select([], null, 0)),
    'a negative time' => fn () => outcome(fn () => $select([$quiet], null, -1)),
    'not a stream' => fn () => outcome(fn () => $select(['text', $chatty], null, 0)),
]);

section('above descriptor 1,024');
$limit = posix_getrlimit()['hard openfiles'];
posix_setrlimit(POSIX_RLIMIT_NOFILE, min($limit, 4096), $limit);
$files = array_map(fn () => fopen('/dev/null', 'r'), range(1, 1100));
[$high, $highPeer] = blockingPair();
$scheduler = new Scheduler();
show('results', $scheduler->all([
    fn () => [$select(['quiet' => $quiet, 'high' => $high], null, null), fgets($high), fgets($high)],
    function () use ($scheduler, $highPeer) {
        fwrite($highPeer, "one\n");
        letTasksPark($scheduler);
        fwrite($highPeer, "two\n");
    },
], PATIENCE)[0]);
?>
--EXPECT--
same as in plain PHP: 11 of 11
-- above descriptor 1,024
results: [[1, ["high"], []], "one\n", "two\n"]
