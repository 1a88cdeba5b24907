--TEST--
Fallbacks replace the tasks that fail or are late, and only those that have one
--FILE--
<?php
use Scheduler\Toolkit\Fallbacks;

require __DIR__ . '/../support/core.php';
require __DIR__ . '/toolkit.inc';

Scheduler::simulate(function () {
    $scheduler = Scheduler::current();
    $tell = fn (Throwable $error, $key) => show("$key replaced", $error);
    $fallbacks = new Fallbacks(['failed' => null, 'late' => fn ($error) => describe($error), 'fine' => 'unused'], $tell);
    $tasks = ['late' => after(9, 1), 'failed' => after(1, new Failure('down')), 'fine' => after(1, 2), 'required' => after(1, 3)];

    $start = $scheduler->now();
    show('results', [$fallbacks->all($tasks, timeout: 2), since($start)]);
    $start = $scheduler->now();
    attempt('a required task fails', fn () => $fallbacks->all([...$tasks, 'required' => after(0.5, new Failure('needed'))]));
    show('after', since($start));
    attempt('a required task is late', fn () => (new Fallbacks([]))->all([after(9, 1)], timeout: 2));
    attempt('the caller is cancelled', fn () => $scheduler->timeout(0.5, fn () => $fallbacks->all($tasks)));

    $queued = (function () { yield 'late' => after(9, 1); yield 'fine' => fn () => print "never starts\n"; })();
    show('held back by the limit', $fallbacks->all($queued, timeout: 2, limit: 1));

    showMentions('log', logOf(fn () => (new Fallbacks(["a\nb" => 1]))->all(["a\nb" => after(1, new Failure("two\nlines"))])), '"a\nb" fell back after Failure "two\nlines"');
    echo thrownBy(fn () => $fallbacks->all(['late' => after(1, 1)]))->getMessage(), "\n";
    echo thrownBy(fn () => (new Fallbacks(['a' => 1]))->all(['a' => 'no_such_function']))->getMessage(), "\n";
    echo thrownBy(fn () => $fallbacks->all($tasks, timeout: -1))->getMessage(), "\n";
}, strict: true);
?>
--EXPECT--
failed replaced: Failure(down)
late replaced: TimeoutException
results: [{late: "TimeoutException", failed: null, fine: 2, required: 3}, 2]
a required task fails: throws Failure(needed)
after: 0.5
a required task is late: throws TimeoutException
the caller is cancelled: throws TimeoutException
late replaced: TimeoutException
fine replaced: TimeoutException
held back by the limit: {late: "TimeoutException", fine: "unused"}
log: complete
There is a fallback for the key "failed", but no task
The task with key "a" must be a valid callback
$timeout must be a number greater than or equal to 0
