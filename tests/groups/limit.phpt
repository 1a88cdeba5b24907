--TEST--
With a limit, that many tasks run at once and the iterable is consumed lazily
--FILE--
<?php
require __DIR__ . '/../support/core.php';

Scheduler::simulate(function () {
    $scheduler = reportingScheduler();
    foreach (['all', 'settle'] as $method) {
        $running = $peak = $finished = $ahead = 0;
        $jobs = function () use ($scheduler, &$running, &$peak, &$finished, &$ahead) {
            foreach ([6, 1, 1, 1, 1, 1, 1, 3, 3] as $index => $seconds) {
                $ahead = max($ahead, $index + 1 - $finished);
                yield "job$index" => function () use ($scheduler, $seconds, &$running, &$peak, &$finished) {
                    $peak = max($peak, ++$running);
                    $scheduler->sleep($seconds);
                    [$running--, $finished++];
                };
            }
        };
        $start = $scheduler->now();
        $keys = array_keys($scheduler->$method($jobs(), limit: 3));
        show($method, ['peak' => $peak, 'taken ahead' => $ahead, 'at' => since($start), 'keys' => implode(' ', $keys)]);
    }

    section('an endless iterable');
    $endless = function (callable $job) use (&$taken) {
        for ($taken = 1;; $taken++) {
            yield $job;
        }
    };
    attempt('failure', fn () => $scheduler->all($endless(after(1, new Failure('boom'))), limit: 1));
    show('taken', $taken);
    attempt('timeout', fn () => $scheduler->all($endless(after(1, null)), 2.5, 2));
    show('taken', $taken);

    section('an iterable that waits');
    $slow = function () use ($scheduler) {
        yield parksUntilCancelled('first task');
        $scheduler->sleep(INF);
    };
    attempt('timeout', fn () => $scheduler->all($slow(), 1, 2));
    $failing = function () use ($scheduler) {
        yield after(1, new Failure('boom'));
        $scheduler->sleep(INF);
    };
    attempt('failure', fn () => $scheduler->all($failing(), limit: 2));
    show('a huge limit', $scheduler->all([fn () => 1], limit: PHP_INT_MAX));
});
?>
--EXPECT--
all: {peak: 3, taken ahead: 3, at: 6, keys: "job0 job1 job2 job3 job4 job5 job6 job7 job8"}
settle: {peak: 3, taken ahead: 3, at: 6, keys: "job0 job1 job2 job3 job4 job5 job6 job7 job8"}
-- an endless iterable
failure: throws Failure(boom)
taken: 1
timeout: throws TimeoutException
taken: 6
-- an iterable that waits
first task cleaned up
timeout: throws TimeoutException
failure: throws Failure(boom)
a huge limit: [1]
