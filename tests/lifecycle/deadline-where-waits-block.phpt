--TEST--
A deadline also ends a wait that has to block because PHP cannot switch
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
[$near, $far] = socketPair();
$waits = [
    'sleep' => fn () => $scheduler->sleep(3600),
    'waitReadable' => fn () => $scheduler->waitReadable($near),
    'pipe' => fn () => $scheduler->pipe($near, $far),
];
foreach ($waits as $name => $wait) {
    $scheduler->spawn(function () use ($scheduler, $wait, &$outcome) {
        ob_start(function () use ($scheduler, $wait, &$outcome) {
            $outcome = outcome(fn () => $scheduler->timeout(0.001, $wait));

            return '';
        });
        ob_end_flush();
    })->await();
    echo "{$name}: {$outcome}\n";
}
?>
--EXPECT--
sleep: throws TimeoutException
waitReadable: throws TimeoutException
pipe: throws TimeoutException
