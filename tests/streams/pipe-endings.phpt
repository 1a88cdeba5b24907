--TEST--
pipe() ends when it is cancelled, a stream is closed or the receiver is gone
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$endings = [
    'cancel' => fn ($task) => $task->cancel(),
    'close source' => fn ($task, $from) => fclose($from),
    'close target' => fn ($task, $from, $to) => fclose($to),
];
foreach (['plain', 'filtered'] as $kind) {
    foreach (['reading', 'writing'] as $parkedIn) {
        show("$kind, $parkedIn", array_map(function ($end) use ($scheduler, $kind, $parkedIn) {
            [[$from, $feed], [$drain, $to]] = [socketPair(), socketPair()];
            if ($kind === 'filtered') {
                stream_filter_append($from, 'string.toupper', STREAM_FILTER_READ);
            }
            if ($parkedIn === 'writing') {
                fillSendBuffer($to);
                fwrite($feed, 'stuck');
            }
            $task = $scheduler->spawn(fn () => $scheduler->pipe($from, $to));
            letTasksPark($scheduler);
            $end($task, $from, $to);
            return thrownBy($task->await(...));
        }, $endings));
    }
}

section('the streams work after a cancellation');
[[$from, $feed], [$drain, $to]] = [socketPair(), socketPair()];
$task = $scheduler->spawn(fn () => $scheduler->pipe($from, $to));
fwrite($feed, 'before');
show('copied', readAll($scheduler, $drain, 6));
$task->cancel();
$scheduler->run();
fwrite($feed, 'after');
$scheduler->sleep(0.001);
show('not copied', fread($from, 10));

section('a cancellation loses no byte that was read and not written');
foreach (['plain', 'filtered'] as $kind) {
    [[$source, $sourcePeer], [$sinkPeer, $sink]] = [socketPair(), socketPair()];
    if ($kind === 'filtered') {
        stream_filter_append($source, 'string.tolower', STREAM_FILTER_READ);
    }
    fillSendBuffer($sink);
    fwrite($sourcePeer, 'stuck');
    outcome(fn () => $scheduler->timeout(0.005, fn () => $scheduler->pipe($source, $sink)));
    show($kind, fread($source, 10));
}

section('the receiver is gone');
fclose($drain);
fwrite($feed, 'lost');
show('throws', thrownBy(fn () => $scheduler->pipe($from, $to)) instanceof RuntimeException);

section('the wrong direction');
$path = temporaryFile('contents');
show('source', thrownBy(fn () => @$scheduler->pipe(fopen($path, 'a'), fopen('php://memory', 'w'))) instanceof RuntimeException);
show('target', thrownBy(fn () => @$scheduler->pipe(fopen($path, 'r'), fopen($path, 'r'))) instanceof RuntimeException);
?>
--EXPECT--
plain, reading: {cancel: CancelledError, close source: ClosedException, close target: ClosedException}
plain, writing: {cancel: CancelledError, close source: ClosedException, close target: ClosedException}
filtered, reading: {cancel: CancelledError, close source: ClosedException, close target: ClosedException}
filtered, writing: {cancel: CancelledError, close source: ClosedException, close target: ClosedException}
-- the streams work after a cancellation
copied: "before"
not copied: "after"
-- a cancellation loses no byte that was read and not written
plain: "stuck"
filtered: "stuck"
-- the receiver is gone
throws: true
-- the wrong direction
source: true
target: true
