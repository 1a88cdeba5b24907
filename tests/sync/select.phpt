--TEST--
select() takes one value from the first channel that has one
--FILE--
<?php
use Scheduler\Channel;

require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$channels = ['a' => new Channel(2), 'b' => new Channel(2), 7 => new Channel()];
$select = fn () => Channel::select($channels);
$channels['b']->send('from b');
$channels['a']->send('from a');
show('in array order', [$select(), $select()]);

$scheduler->spawn(fn () => $channels[7]->send('met'));
show('waits for a sender', $select());
$scheduler->spawn(fn () => $channels[7]->send('parked'));
letTasksPark($scheduler);
show('a waiting sender', $select());

section('two values in one tick');
$selector = $scheduler->spawn($select);
letTasksPark($scheduler);
$channels['b']->send('first');
$channels['a']->send('second');
show('selected and left', [$selector->await(), $channels['a']->receive()]);

section('in line with plain receivers');
$tasks = array_map($scheduler->spawn(...), [$channels['a']->receive(...), $select, $channels['a']->receive(...)]);
letTasksPark($scheduler);
array_map($channels['a']->send(...), [1, 2, 3]);
show('served', array_map(fn ($task) => $task->await(), $tasks));

section('one channel twice');
$scheduler->spawn(fn () => [$channels['a']->send(1), $channels['a']->send(2)]);
show('selected and left', [Channel::select([$channels['a'], &$channels['a']]), $channels['a']->receive()]);

section('closing');
$selector = $scheduler->spawn($select);
letTasksPark($scheduler);
$channels['a']->close();
letTasksPark($scheduler);
$channels['b']->send('still open');
show('skips the closed', $selector->await());
$channels['b']->send('buffered');
$channels['b']->close();
show('drains', $select());
$scheduler->spawn($channels[7]->close(...));
attempt('the last one closes', $select);
attempt('all closed', $select);

section('bad input');
attempt('empty', fn () => Channel::select([]));
$full = new Channel(1);
$full->send('kept');
attempt('not a channel', fn () => Channel::select([$full, new stdClass()]));
show('took nothing', count($full));
?>
--EXPECT--
in array order: [["a", "from a"], ["b", "from b"]]
waits for a sender: [7, "met"]
a waiting sender: [7, "parked"]
-- two values in one tick
selected and left: [["b", "first"], "second"]
-- in line with plain receivers
served: [1, ["a", 2], 3]
-- one channel twice
selected and left: [[0, 1], 2]
-- closing
skips the closed: ["b", "still open"]
drains: ["b", "buffered"]
the last one closes: throws ClosedException
all closed: throws ClosedException
-- bad input
empty: throws ValueError
not a channel: throws TypeError
took nothing: 1
