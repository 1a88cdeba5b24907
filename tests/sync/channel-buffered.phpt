--TEST--
A buffer takes values up to its capacity and keeps their order
--FILE--
<?php
use Scheduler\Channel;

require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$channel = new Channel(2);
$scheduler->spawn(function () use ($channel) {
    foreach (range(1, 4) as $number) {
        $channel->send($number);
        echo "sent $number\n";
    }
});
foreach (range(1, 4) as $round) {
    letTasksPark($scheduler);
    show('count and next', [count($channel), $channel->receive()]);
}
show('count', $channel->count());

$huge = new Channel(PHP_INT_MAX);
array_map($huge->send(...), range(1, 1000));
show('a huge capacity', count($huge));
attempt('a negative capacity', fn () => new Channel(-1));
attempt('not a number', fn () => new Channel('many'));
?>
--EXPECT--
sent 1
sent 2
count and next: [2, 1]
sent 3
count and next: [2, 2]
sent 4
count and next: [2, 3]
count and next: [1, 4]
count: 0
a huge capacity: 1000
a negative capacity: throws ValueError
not a number: throws TypeError
