--TEST--
any() returns the first success and cancels the rest
--FILE--
<?php
require __DIR__ . '/../support/core.php';

Scheduler::simulate(function () {
    $scheduler = reportingScheduler();
    $any = function (string $title, array $tasks, ?float $timeout = null) use ($scheduler) {
        section($title);
        $start = $scheduler->now();
        $outcome = outcome(fn () => $scheduler->any($tasks, $timeout));
        $scheduler->yield();
        show("$outcome at", since($start));
    };
    $any('a winner', [parksUntilCancelled('loser'), after(1, new Failure('early')), after(3, 'late'), after(2, 'winner')]);
    $any('null wins too', [after(1, null), after(2, 'late')]);
    $any('a tie', [after(1, 'first'), after(1, 'second')]);
    $any("a loser's clean-up fails", [failsInCleanUp('loser'), after(1, 'winner')]);
    $any('timeout', [parksUntilCancelled('slow task')], 2);
    $any('no tasks', []);

    section('all fail');
    $error = thrownBy(fn () => $scheduler->any(['bank' => after(2, new Failure('down')), 5 => after(1, new Failure('busy'))]));
    show(describe($error), $error->errors());
    showMentions('uncaught', (string) $error, 'down');
    show('no tasks', thrownBy(fn () => $scheduler->any([]))->errors());
    show('made by hand', (new Scheduler\AggregateException('message'))->errors());
});
?>
--EXPECT--
-- a winner
loser cleaned up
"winner" at: 2
-- null wins too
null at: 1
-- a tie
"first" at: 1
-- a loser's clean-up fails
reported: Failure(loser)
"winner" at: 1
-- timeout
slow task cleaned up
throws TimeoutException at: 2
-- no tasks
throws AggregateException at: 0
-- all fail
AggregateException: {bank: Failure(down), 5: Failure(busy)}
uncaught: complete
no tasks: []
made by hand: []
