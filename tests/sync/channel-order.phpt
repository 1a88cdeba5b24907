--TEST--
A channel serves its waiters in order and skips the cancelled
--FILE--
<?php
use Scheduler\Channel;

require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
foreach ([0, 1] as $capacity) {
    $channel = new Channel($capacity);
    $senders = array_map(fn ($letter) => $scheduler->spawn(fn () => $channel->send($letter)), range('a', 'e'));
    letTasksPark($scheduler);
    $senders[2]->cancel();
    show("senders, capacity $capacity", array_map(fn () => $channel->receive(), range(1, 4)));

    $receivers = array_map(fn () => $scheduler->spawn($channel->receive(...)), range(1, 4));
    letTasksPark($scheduler);
    $receivers[1]->cancel();
    array_map($channel->send(...), [1, 2, 3]);
    echo 'receivers: ', implode(', ', array_map(fn ($task) => outcome($task->await(...)), $receivers)), "\n";
}

section('a newcomer does not overtake a woken receiver');
$receiver = $scheduler->spawn($channel->receive(...));
letTasksPark($scheduler);
$channel->send('first');
$channel->send('second');
show('newcomer and waiter', [$channel->receive(), $receiver->await()]);
?>
--EXPECT--
senders, capacity 0: ["a", "b", "d", "e"]
receivers: 1, throws CancelledError, 2, 3
senders, capacity 1: ["a", "b", "d", "e"]
receivers: 1, throws CancelledError, 2, 3
-- a newcomer does not overtake a woken receiver
newcomer and waiter: ["second", "first"]
