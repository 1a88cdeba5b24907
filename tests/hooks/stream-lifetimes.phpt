--TEST--
No stream or variable is freed under a parked call that has no turn on it
--EXTENSIONS--
dom
pcntl
simplexml
xmlreader
zlib
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$server = new LoopbackServer();
$scheduler = new Scheduler();

section('a task closes every stream that was opened since');
$calls = [
    'file_get_contents' => file_get_contents(...),
    'SplFileObject' => fn (string $url) => (new SplFileObject($url))->fread(100),
    'XMLReader' => fn (string $url) => XMLReader::open($url)->read(),
    'DOMDocument' => fn (string $url) => (new DOMDocument())->load($url),
    'simplexml_load_file' => simplexml_load_file(...),
    'gzfile' => gzfile(...),
    'a filter' => fn (string $url) => file_get_contents("php://filter/read=string.rot13/resource={$url}"),
];
foreach ($calls as $name => $call) {
    $before = get_resources('stream');
    $latch = new ServerLatch($server);
    $task = $scheduler->spawn(fn () => $call($server->url($latch->path('text'))));
    runUntilHeld($scheduler, $latch, $task);
    inTask(fn () => array_map(fn ($stream) => is_resource($stream) && @fclose($stream), array_diff_key(get_resources('stream'), $before)));
    echo "{$name}: ", resultOf($task), "\n";
}

section('a stream from an entity loader');
[$stream, $peer] = blockingPair();
libxml_set_external_entity_loader(fn () => $stream);
$task = $scheduler->spawn(fn () => (new DOMDocument())->load('entity.xml'));
letTasksPark($scheduler);
inTask(fn () => fclose($stream));
echo resultOf($task), "\n";

section('a variable that is passed by reference');
$process = proc_open('read line', [['pipe', 'r']], $pipes);
$scheduler->all([
    function () use (&$usage) {
        pcntl_waitpid(-1, $status, 0, $usage);
    },
    function () use (&$usage, $pipes) {
        $usage = 'changed';
        fclose($pipes[0]);
    },
], PATIENCE);
show('usage', isset($usage['ru_maxrss']));

section("a forked child's task uses a listener that the parent's waits on");
$listener = stream_socket_server('tcp://127.0.0.1:0');
$address = 'tcp://127.0.0.1:' . portOf($listener);
show('results', $scheduler->all([
    fn () => fgets(stream_socket_accept($listener, PATIENCE)),
    function () use ($scheduler, $listener, $address) {
        letTasksPark($scheduler);
        $child = pcntl_fork();
        if ($child === 0) {
            attempt('accept', fn () => @stream_socket_accept($listener, 0.001));
            attempt('close', fn () => [fclose($listener), is_resource($listener)]);
            exit(7);
        }
        pcntl_waitpid($child, $status);
        fwrite(stream_socket_client($address), "hi\n");

        return pcntl_wexitstatus($status);
    },
], PATIENCE));
?>
--EXPECT--
-- a task closes every stream that was opened since
file_get_contents: throws ClosedException
SplFileObject: throws ClosedException
XMLReader: throws ClosedException
DOMDocument: throws ClosedException
simplexml_load_file: throws ClosedException
gzfile: throws ClosedException
a filter: throws ClosedException
-- a stream from an entity loader
throws ClosedException
-- a variable that is passed by reference
usage: true
-- a forked child's task uses a listener that the parent's waits on
accept: false
close: [true, false]
results: ["hi\n", 7]
