--TEST--
A closed channel drains, then throws ClosedException, and a foreach just ends
--FILE--
<?php
use Scheduler\Channel;

require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$channel = new Channel(2);
$sender = $scheduler->spawn(fn () => array_map($channel->send(...), ['a', 'b', 'refused']));
letTasksPark($scheduler);
$channel->close();
attempt('close again', $channel->close(...));
attempt('waiting sender', $sender->await(...));
attempt('later sender', fn () => $channel->send('late'));
foreach (range(1, 3) as $round) {
    attempt('receive', $channel->receive(...));
}
show('foreach', iterator_to_array($channel));

section('waiting receivers');
$channel = new Channel();
$tasks = array_map($scheduler->spawn(...), [$channel->receive(...), $channel->receive(...), fn () => iterator_to_array($channel)]);
letTasksPark($scheduler);
$channel->send('last');
$channel->close();
foreach ($tasks as $task) {
    attempt('receiver', $task->await(...));
}
?>
--EXPECT--
close again: null
waiting sender: throws ClosedException
later sender: throws ClosedException
receive: "a"
receive: "b"
receive: throws ClosedException
foreach: []
-- waiting receivers
receiver: "last"
receiver: throws ClosedException
receiver: []
