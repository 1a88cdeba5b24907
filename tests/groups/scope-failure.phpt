--TEST--
A scope's first failure cancels its body and children and is rethrown, and further ones are reported
--FILE--
<?php
use Scheduler\Scope;

require __DIR__ . '/../support/core.php';

Scheduler::simulate(function () {
    $scheduler = reportingScheduler();
    $scope = function (string $title, array $children, callable $body) use ($scheduler) {
        section($title);
        $outcome = outcome($scheduler->spawn(fn () => $scheduler->scope(
            fn (Scope $scope) => $body(...array_map($scope->spawn(...), $children)),
        ))->await(...));
        $scheduler->sleep(100);
        echo "$outcome\n";
    };
    $failing = fn () => after(1, new Failure('child'));
    $scope('after the body returned', [parksUntilCancelled('sibling'), $failing()], fn () => 'result');
    $scope('while the body waits', [$failing()], parksUntilCancelled('body'));
    $scope('while the body awaits that child', [$failing()], fn ($child) => $child->await());
    $scope('while the body is shielded', [$failing()], fn () => $scheduler->shield(after(5, 'result')));
    $scope('the body fails', [parksUntilCancelled('child')], after(1, new Failure('body')));
    $scope("the body's clean-up fails", [$failing()], failsInCleanUp('body'));
    $scope("a sibling's clean-up fails", [failsInCleanUp('sibling')], after(1, new Failure('body')));
    $scope('through a nested scope', [$failing()], fn () => $scheduler->scope(fn (Scope $inner) => $inner->spawn(parksUntilCancelled('inner child'))));

    section("the body runs in another scheduler's task");
    echo outcome(fn () => $scheduler->scope(fn (Scope $scope) => [$scope->spawn($failing()), failsInCleanUp('body')()]));
});
?>
--EXPECT--
-- after the body returned
sibling cleaned up
throws Failure(child)
-- while the body waits
body cleaned up
throws Failure(child)
-- while the body awaits that child
throws Failure(child)
-- while the body is shielded
throws Failure(child)
-- the body fails
child cleaned up
throws Failure(body)
-- the body's clean-up fails
reported: Failure(body)
throws Failure(child)
-- a sibling's clean-up fails
reported: Failure(sibling)
throws Failure(body)
-- through a nested scope
inner child cleaned up
throws Failure(child)
-- the body runs in another scheduler's task
reported: Failure(body)
throws Failure(child)
