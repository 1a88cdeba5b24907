--TEST--
DeadlockError says what each task waits on, for every kind of wait between tasks
--FILE--
<?php
use Scheduler\Channel;

require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$waits = endlessWaits($scheduler);
$words = [
    'send' => 'send', 'receive' => 'receive', 'select' => 'select', 'Deferred::await' => 'deferred',
    'acquire' => 'semaphore', 'Pool::with' => 'pool',
];
foreach ($words as $kind => $word) {
    $site = site(1);
    $task = $scheduler->spawn($waits[$kind], name: 'stuck-task');
    $error = thrownBy($scheduler->run(...));
    showMentions("$kind, " . describe($error), strtolower($error->getMessage()), 'stuck-task', $site, $word);
    $task->cancel();
    $scheduler->run();
    attempt('at top level', $waits[$kind]);
}

section('a deadlocked sender leaves no value behind');
$channel = new Channel();
attempt('send', fn () => $channel->send('stale'));
attempt('receive', $channel->receive(...));
?>
--EXPECT--
send, DeadlockError: complete
at top level: throws DeadlockError
receive, DeadlockError: complete
at top level: throws DeadlockError
select, DeadlockError: complete
at top level: throws DeadlockError
Deferred::await, DeadlockError: complete
at top level: throws DeadlockError
acquire, DeadlockError: complete
at top level: throws DeadlockError
Pool::with, DeadlockError: complete
at top level: throws DeadlockError
-- a deadlocked sender leaves no value behind
send: throws DeadlockError
receive: throws DeadlockError
