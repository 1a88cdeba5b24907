--TEST--
A pipe() that never has to wait still obeys its deadline and lets others run
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
foreach (['plain' => '/dev/zero', 'filtered' => 'php://filter/read=string.rot13/resource=/dev/zero'] as $name => $source) {
    $pipe = $scheduler->spawn(fn () => $scheduler->timeout(0.02, fn () => $scheduler->pipe(fopen($source, 'r'), fopen('/dev/null', 'w'))));
    $other = $scheduler->spawn($pipe->isDone(...));
    attempt($name, $pipe->await(...));
    show('others had to wait for its end', $other->await());
}
?>
--EXPECT--
plain: throws TimeoutException
others had to wait for its end: false
filtered: throws TimeoutException
others had to wait for its end: false
