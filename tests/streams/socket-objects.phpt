--TEST--
A Socket works wherever a stream does
--EXTENSIONS--
sockets
--FILE--
<?php
require __DIR__ . '/../support/core.php';

function objectPair(): array
{
    socket_create_pair(AF_UNIX, SOCK_STREAM, 0, $pair);
    return $pair;
}

$scheduler = new Scheduler();
[$near, $far] = objectPair();
show('quiet', [$scheduler->waitReadable($near, 0.001), $scheduler->waitWritable($near)]);
$scheduler->spawn(fn () => socket_write($far, 'x'));
show('ready', [$scheduler->waitReadable($near), socket_read($near, 1)]);

[$sink, $sinkPeer] = objectPair();
$scheduler->spawn(fn () => socket_write($far, 'piped'));
show('pipe', [$scheduler->pipe($near, $sink, 5), socket_read($sinkPeer, 5)]);

section('socket_close');
$scheduler->spawn(fn () => socket_close($near));
attempt('waiter', fn () => $scheduler->waitReadable($near));
show('a later wait is an Error', thrownBy(fn () => $scheduler->waitReadable($near)) instanceof Error);

section('freed and replaced');
foreach ([1, 2] as $round) {
    [$near, $far] = objectPair();
    $scheduler->spawn(fn () => socket_write($far, 'x'));
    show('ready', $scheduler->waitReadable($near));
    unset($near, $far);
}

section('a stream and its Socket');
[$stream, $peer] = socketPair();
$socket = socket_import_stream($stream);
$waits = [fn () => $scheduler->waitReadable($stream), fn () => $scheduler->waitReadable($socket)];
show('both wake', $scheduler->all([...$waits, fn () => fwrite($peer, 'x')]));
fread($stream, 1);
$tasks = $scheduler->settle([...$waits, fn () => fclose($stream)]);
show('both see the close', array_map(fn ($task) => $task->error(), $tasks));
?>
--EXPECT--
quiet: [false, true]
ready: [true, "x"]
pipe: [5, "piped"]
-- socket_close
waiter: throws ClosedException
a later wait is an Error: true
-- freed and replaced
ready: true
ready: true
-- a stream and its Socket
both wake: [true, true, 1]
both see the close: [ClosedException, ClosedException, null]
