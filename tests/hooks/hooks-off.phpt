--TEST--
With fiber_scheduler.hooks=0 every call blocks, and the scheduler still works
--EXTENSIONS--
openssl
sockets
--INI--
fiber_scheduler.hooks=0
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$server = new LoopbackServer();
show('usleep parks', parks(fn () => usleep(20_000)));
show('a URL parks', parks(fn () => file_get_contents($server->url('/delay/20/x'))));
show('Scheduler::sleep parks', parks(fn () => Scheduler::current()->sleep(0.02)));
show('can be turned on at run time', ini_set('fiber_scheduler.hooks', '1') !== false);
?>
--EXPECT--
usleep parks: false
a URL parks: false
Scheduler::sleep parks: true
can be turned on at run time: false
