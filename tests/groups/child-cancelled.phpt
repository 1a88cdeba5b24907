--TEST--
A child that somebody else cancels leaves no hole in its group's results
--FILE--
<?php
use Scheduler\Task;

require __DIR__ . '/../support/core.php';

$scheduler = reportingScheduler();
$cancelled = fn () => [Task::current()->cancel(), $scheduler->yield()];
$scheduler->spawn(function () use ($scheduler, $cancelled) {
    attempt('all', fn () => $scheduler->all([parksUntilCancelled('sibling'), $cancelled]));
    attempt('map', fn () => iterator_to_array($scheduler->map([1], $cancelled, 1)));
    attempt('any', fn () => $scheduler->any([$cancelled, after(0.001, 'other')]));
    show('any, alone', thrownBy(fn () => $scheduler->any([$cancelled]))->errors());
    attempt('the caller goes on', $scheduler->yield(...));
})->await();
?>
--EXPECT--
sibling cleaned up
all: throws CancelledError
map: throws CancelledError
any: "other"
any, alone: [CancelledError]
the caller goes on: null
