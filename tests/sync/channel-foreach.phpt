--TEST--
A foreach over a channel takes only the values that its body sees
--FILE--
<?php
use Scheduler\Channel;

require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$channel = new Channel(10);
array_map($channel->send(...), ['a', null, 'c', 'd', 'e']);
foreach ($channel as $key => $value) {
    show("key $key", $value);
    if ($value === null) {
        break;
    }
}
show('left', count($channel));

$iterator = $channel->getIterator();
show('after getIterator', count($channel));
$iterator->rewind();
show('by hand', [$iterator->valid(), $iterator->current(), $iterator->current(), count($channel)]);
$channel->close();
show('the rest', iterator_to_array($channel));
attempt('by reference', function () use ($channel) { foreach ($channel as &$value); });

section('workers share the values');
$channel = new Channel();
$work = function () use ($channel, $scheduler) {
    foreach ($channel as $value) {
        $taken[] = $value;
        $scheduler->yield();
    }
    return $taken;
};
[$first, $second] = $scheduler->all([$work, $work, fn () => [array_map($channel->send(...), range(1, 100)), $channel->close()]]);
$taken = [...$first, ...$second];
sort($taken);
show('each once', $taken === range(1, 100));

section('workers share one iterator');
$channel = new Channel();
$iterator = $channel->getIterator();
$tasks = $scheduler->settle([$iterator->rewind(...), $iterator->next(...), fn () => [$channel->send(1), $channel->close()]]);
show('the first is unharmed', $tasks[0]->state());
?>
--EXPECTF--
key 0: "a"
key 1: null
left: 3
after getIterator: 3
by hand: [true, "c", "c", 2]
the rest: ["d", "e"]
by reference: throws %rError|RuntimeException%r
-- workers share the values
each once: true
-- workers share one iterator
the first is unharmed: Succeeded
