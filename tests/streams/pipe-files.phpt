--TEST--
pipe() starts at a file's position and moves it
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$body = str_repeat('0123456789', 3000);
foreach (['file' => temporaryFile(...), 'memory' => fn () => 'php://memory', 'temp' => fn () => 'php://temp'] as $name => $path) {
    [$from, $to] = [fopen($path(), 'w+'), fopen($path(), 'w+')];
    fwrite($from, "header\n{$body}trailer");
    rewind($from);
    fgets($from);
    fwrite($to, '<');
    $seen = [$scheduler->pipe($from, $to, strlen($body)), ftell($from), ftell($to), fread($from, 3)];
    fwrite($to, '>');
    $seen = [...$seen, $scheduler->pipe($from, $to), feof($from), $scheduler->pipe($from, $to)];
    show($name, [...$seen, stream_get_contents($to, offset: 0) === "<$body>iler"]);
}

section('from a file to a socket to a file opened for appending');
[$near, $far] = socketPair();
$bytes = random_bytes(1 << 20);
$target = temporaryFile('kept');
show('copied', $scheduler->all([
    fn () => $scheduler->pipe(fopen(temporaryFile($bytes), 'r'), $near),
    fn () => $scheduler->pipe($far, fopen($target, 'a'), strlen($bytes)),
]));
show('intact', file_get_contents($target) === "kept$bytes");
?>
--EXPECT--
file: [30000, 30007, 30001, "tra", 4, true, 0, true]
memory: [30000, 30007, 30001, "tra", 4, true, 0, true]
temp: [30000, 30007, 30001, "tra", 4, true, 0, true]
-- from a file to a socket to a file opened for appending
copied: [1048576, 1048576]
intact: true
