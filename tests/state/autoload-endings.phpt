--TEST--
When the task that loads a class fails or is cancelled, the next one loads it
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$faults = [];
spl_autoload_register(function ($class) use ($scheduler, &$faults) {
    (array_shift($faults) ?? $scheduler->yield(...))();
    eval("class $class {}");
});
$together = function (string $class, callable $fault, ?int $cancel = null) use ($scheduler, &$faults) {
    $faults = [$fault];
    $tasks = array_map(fn () => $scheduler->spawn(fn () => new $class()), range(0, 2));
    $scheduler->yield();
    if ($cancel !== null) {
        $tasks[$cancel]->cancel();
    }
    echo implode(', ', array_map(fn ($task) => outcome($task->await(...)), $tasks)), "\n";
};
$together('AfterFailure', after(0.001, new Failure('loader')));
$together('AfterCancel', after(INF, null), cancel: 0);
$together('WaiterCancelled', after(0, null), cancel: 1);

section('two loaders that each ask for the class of the other');
$faults = [fn () => [$scheduler->yield(), class_exists('Pong')], fn () => [$scheduler->yield(), class_exists('Ping')]];
attempt('both', fn () => $scheduler->all([fn () => new Ping(), fn () => new Pong()]));
?>
--EXPECT--
throws Failure(loader), AfterFailure, AfterFailure
throws CancelledError, AfterCancel, AfterCancel
WaiterCancelled, throws CancelledError, WaiterCancelled
-- two loaders that each ask for the class of the other
both: [Ping, Pong]
