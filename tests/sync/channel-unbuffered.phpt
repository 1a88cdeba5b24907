--TEST--
Without a buffer, sender and receiver meet
--FILE--
<?php
use Scheduler\Channel;

require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$channel = new Channel();
$sender = $scheduler->spawn(fn () => $channel->send('first'));
letTasksPark($scheduler);
show('sender alone', [$sender->state(), count($channel)]);
show('received', $channel->receive());
$sender->await();

$receiver = $scheduler->spawn($channel->receive(...));
letTasksPark($scheduler);
show('receiver alone', $receiver->state());
$channel->send('second');
show('received', $receiver->await());

section('any value');
$values = [null, false, 0, 1.5, 'text', ['a' => [1]], new stdClass(), $channel, fopen('php://memory', 'r')];
$scheduler->spawn(fn () => array_map($channel->send(...), $values));
show('identical', array_map(fn () => $channel->receive(), $values) === $values);

section('the channel keeps no value that it passed on');
$scheduler->spawn(fn () => $channel->send(new OnDestruct(fn () => print "freed\n")));
$channel->receive();
$scheduler->run();
echo "done\n";
?>
--EXPECT--
sender alone: [Waiting, 0]
received: "first"
receiver alone: Waiting
received: "second"
-- any value
identical: true
-- the channel keeps no value that it passed on
freed
done
