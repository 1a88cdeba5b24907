--TEST--
Virtual time and real timers do not leak across simulate()
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
attempt('nested', fn () => Scheduler::simulate(fn () => Scheduler::simulate(fn () => 1)));

section('tasks that the callable leaves behind');
Scheduler::simulate(fn () => Scheduler::current()->spawn(fn () => show('ran to its end', after(3600, true)())));
show('left', $scheduler->stats()['tasks']);

section('a real timer that is pending');
$start = hrtime(true);
$real = $scheduler->spawn(fn () => [$scheduler->sleep(0.2), hrtime(true) - $start >= 200_000_000][1]);
$scheduler->yield();
Scheduler::simulate(after(3600, null));
show('is not early', $real->await());
?>
--EXPECT--
nested: throws Error
-- tasks that the callable leaves behind
ran to its end: true
left: 0
-- a real timer that is pending
is not early: true
