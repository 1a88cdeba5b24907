--TEST--
Cancelling the caller cancels the children, and a group ends only after they have
--FILE--
<?php
use Scheduler\Scope;

require __DIR__ . '/../support/core.php';

Scheduler::simulate(function () {
    $scheduler = reportingScheduler();
    $groups = [
        'all' => fn ($child) => $scheduler->all([$child]),
        'settle' => fn ($child) => $scheduler->settle([$child]),
        'any' => fn ($child) => $scheduler->any([$child]),
        'map' => fn ($child) => iterator_to_array($scheduler->map([1], $child, 1)),
        'scope' => fn ($child) => $scheduler->scope(fn (Scope $scope) => $scope->spawn($child)),
    ];
    foreach ($groups as $name => $group) {
        section($name);
        $children = [
            fn () => $group(fn () => $group(parksUntilCancelled('descendant'))),
            // Outlasts the caller's grace period.
            fn () => show('shielded child', $scheduler->shield(after(10, 'finished'))),
            failsInCleanUp('child'),
        ];
        foreach ($children as $child) {
            $caller = $scheduler->spawn(fn () => $group($child));
            $scheduler->sleep(1);
            $caller->cancel();
            outcome($caller->await(...));
            $left = count($scheduler->tasks());
            $scheduler->yield();
            echo "{$caller->state()->name}, $left left\n";
        }
    }
});
?>
--EXPECT--
-- all
descendant cleaned up
Cancelled, 0 left
shielded child: "finished"
Cancelled, 0 left
reported: Failure(child)
Cancelled, 0 left
-- settle
descendant cleaned up
Cancelled, 0 left
shielded child: "finished"
Cancelled, 0 left
reported: Failure(child)
Cancelled, 0 left
-- any
descendant cleaned up
Cancelled, 0 left
shielded child: "finished"
Cancelled, 0 left
reported: Failure(child)
Cancelled, 0 left
-- map
descendant cleaned up
Cancelled, 0 left
shielded child: "finished"
Cancelled, 0 left
reported: Failure(child)
Cancelled, 0 left
-- scope
descendant cleaned up
Cancelled, 0 left
shielded child: "finished"
Cancelled, 0 left
reported: Failure(child)
Cancelled, 0 left
