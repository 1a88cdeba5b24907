--TEST--
Regular files and memory streams are always ready
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$paths = [
    'file' => temporaryFile('contents'), 'empty file' => temporaryFile(), 'null device' => '/dev/null',
    'memory' => 'php://memory', 'temp' => 'php://temp', 'data' => 'data://text/plain,contents',
];
foreach ($paths as $name => $path) {
    $stream = fopen($path, 'r+');
    $waits = fn () => [$scheduler->waitReadable($stream), $scheduler->waitWritable($stream), $scheduler->waitReadable($stream, 0)];
    show($name, [...$waits(), ...$scheduler->spawn($waits)->await()]);
}

section('waiting changes neither position nor contents');
foreach ([temporaryFile(), 'php://temp'] as $path) {
    $stream = fopen($path, 'r+');
    fwrite($stream, "one\ntwo\n");
    rewind($stream);
    fgets($stream);
    $scheduler->waitReadable($stream);
    $scheduler->waitWritable($stream);
    show('rest', [ftell($stream), stream_get_contents($stream)]);
}
?>
--EXPECT--
file: [true, true, true, true, true, true]
empty file: [true, true, true, true, true, true]
null device: [true, true, true, true, true, true]
memory: [true, true, true, true, true, true]
temp: [true, true, true, true, true, true]
data: [true, true, true, true, true, true]
-- waiting changes neither position nor contents
rest: [4, "two\n"]
rest: [4, "two\n"]
