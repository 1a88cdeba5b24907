--TEST--
Before PHP 8.4, a destructor's wait for another task is an Error that leaves nothing behind
--SKIPIF--
<?php if (PHP_VERSION_ID >= 80400) die('skip destructors can switch from PHP 8.4'); ?>
--FILE--
<?php
use Scheduler\Channel;

require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$scheduler->spawn(function () use ($scheduler) {
    $channel = new Channel();
    $other = $scheduler->spawn(fn () => print "other task\n");
    new OnDestruct(function () use ($scheduler, $channel, $other) {
        $scheduler->yield();
        attempt('await', $other->await(...));
        attempt('receive', $channel->receive(...));
        attempt('send', fn () => $channel->send('stale'));
        attempt('all', fn () => $scheduler->all([fn () => 1]));
        showMentions('message', thrownBy($other->await(...))->getMessage(), 'destructor');

        $buffered = new Channel(1);
        $buffered->send('no wait needed');
        show('buffered', $buffered->receive());
    });
    $scheduler->spawn(fn () => $channel->send('fresh'));
    show('next receive', $channel->receive());
});
$scheduler->run();
?>
--EXPECT--
await: throws Error
receive: throws Error
send: throws Error
all: throws Error
message: complete
buffered: "no wait needed"
other task
next receive: "fresh"
