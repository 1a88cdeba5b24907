--TEST--
Closing a stream throws ClosedException in its waiters, and only in them
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
foreach (['by top level' => fclose(...), 'by a task' => fn ($stream) => $scheduler->spawn(fn () => fclose($stream))] as $title => $close) {
    section($title);
    [[$near, $far], [$other, $otherPeer]] = [socketPair(), socketPair()];
    fillSendBuffer($near);
    $waiters = array_map($scheduler->spawn(...), [
        fn () => $scheduler->waitReadable($near),
        fn () => $scheduler->waitReadable($near, 3600),
        fn () => $scheduler->waitWritable($near),
    ]);
    $bystander = $scheduler->spawn(fn () => $scheduler->waitReadable($other));
    letTasksPark($scheduler);
    $close($near);
    show('waiters', array_map(fn ($task) => thrownBy($task->await(...)), $waiters));
    show('bystander', $bystander->state());
    fwrite($otherPeer, 'x');
    show('bystander', $bystander->await());
}

section('top level waits');
[$near, $far] = socketPair();
$scheduler->spawn(fn () => fclose($near));
attempt('waiter', fn () => $scheduler->waitReadable($near));
show('the peer sees the end', [$scheduler->waitReadable($far), feof($far)]);

section('pclose');
$process = popen('cat >/dev/null', 'w');
$scheduler->spawn(fn () => pclose($process));
attempt('waiter', fn () => $scheduler->waitReadable($process));
$scheduler->run();

section('hooks off');
$plain = new Scheduler(hooks: false);
[$near, $far] = socketPair();
$waiter = $plain->spawn(fn () => $plain->waitReadable($near));
$plain->spawn(fn () => fclose($near));
attempt('waiter', $waiter->await(...));
?>
--EXPECT--
-- by top level
waiters: [ClosedException, ClosedException, ClosedException]
bystander: Waiting
bystander: true
-- by a task
waiters: [ClosedException, ClosedException, ClosedException]
bystander: Waiting
bystander: true
-- top level waits
waiter: throws ClosedException
the peer sees the end: [true, true]
-- pclose
waiter: throws ClosedException
-- hooks off
waiter: throws ClosedException
