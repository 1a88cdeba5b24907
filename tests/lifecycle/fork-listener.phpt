--TEST--
A forked child closes a listener that a task waits on, and the parent still accepts
--EXTENSIONS--
pcntl
--FILE--
<?php
require __DIR__ . '/request.inc';

$scheduler = new Scheduler();
$listener = stream_socket_server('tcp://127.0.0.1:0');
$parent = getmypid();
$say = fn (string $text) => print(getmypid() === $parent ? "{$text}\n" : "{$text} in the child\n");
$child = function () use ($scheduler, $listener, $say) {
    fclose($listener);
    $scheduler->spawn(fn () => $say(runFreshTasks() ? 'own tasks ran' : 'own tasks failed'))->await();
};

section('at top level');
$accept = function () use ($scheduler, $listener, $say) {
    try {
        $scheduler->waitReadable($listener);
        $say(stream_socket_accept($listener) ? 'accepted' : 'not accepted');
    } finally {
        $say('finally');
    }
};
$scheduler->spawn($accept);
$scheduler->yield();
$scheduler->spawn(fn () => $say('queued task'));
show('child', inChild(fn () => [$child(), $scheduler->run()]));
$client = stream_socket_client('tcp://' . stream_socket_get_name($listener, false));
$scheduler->run();

section('in a task');
$scheduler->spawn($accept);
$scheduler->spawn(fn () => show('child', inChild($child)))->await();
$client = stream_socket_client('tcp://' . stream_socket_get_name($listener, false));
$scheduler->run();
?>
--EXPECT--
-- at top level
own tasks ran in the child
child: "status 0"
queued task
accepted
finally
-- in a task
own tasks ran in the child
child: "status 0"
accepted
finally
