--TEST--
Under seeded cancellations and deadlines, no value is lost or doubled and no permit is lost
--FILE--
<?php
use Scheduler\{Channel, Scope, Semaphore, TimeoutException};

require __DIR__ . '/../support/core.php';

function scenario(int $seed): array
{
    mt_srand($seed);
    $scheduler = Scheduler::current();
    $channels = [new Channel(), new Channel(1), new Channel(3)];
    $semaphore = new Semaphore(2);
    $sent = $received = [];
    $next = 0;
    $steps = [
        function () use ($channels, &$sent, &$next) { $channels[mt_rand(0, 2)]->send($value = $next++); $sent[] = $value; },
        function () use ($channels, &$received) { $received[] = $channels[mt_rand(0, 2)]->receive(); },
        function () use ($channels, &$received) { $received[] = Channel::select($channels)[1]; },
        fn () => $scheduler->sleep(mt_rand(0, 2)),
    ];
    $step = function (int $depth) use (&$step, $steps, $scheduler, $semaphore) {
        $inner = fn () => $step($depth + 1);
        try {
            $scheduler->timeout(mt_rand(1, 3), match ($depth < 3 ? mt_rand(0, 9) : 9) {
                0 => fn () => $semaphore->with($inner),
                1 => fn () => $scheduler->shield($inner),
                2 => fn () => $scheduler->all([$inner, $inner]),
                3 => fn () => $scheduler->any([$inner, $inner]),
                4 => fn () => $scheduler->scope(fn (Scope $scope) => [$scope->spawn($inner), $inner(), $scope->cancel()]),
                default => $steps[max(0, mt_rand(-1, 3))],
            });
        } catch (TimeoutException) {
        }
    };
    $tasks = array_map(fn () => $scheduler->spawn(fn () => array_map($step, array_fill(0, 8, 0))), range(1, 8));
    foreach (array_slice($tasks, 0, 4) as $task) {
        $scheduler->sleep(mt_rand(0, 2));
        $task->cancel();
    }
    $failed = array_filter($tasks, fn ($task) => !in_array(outcome(fn () => (bool) $task->await()), ['true', 'throws CancelledError']));
    foreach ($channels as $channel) {
        $channel->close();
        array_push($received, ...$channel);
    }
    sort($sent);
    sort($received);
    $semaphore->with(fn () => $semaphore->with(fn () => null));
    return ['traffic' => $sent !== [], 'conserved' => $sent === $received, 'failed' => count($failed), 'orphans' => count($scheduler->tasks()) - 1];
}

$seeds = [];
foreach (range(1, 60) as $seed) {
    $seeds[outcome(fn () => Scheduler::simulate(fn () => scenario($seed), $seed))] ??= $seed;
}
foreach ($seeds as $outcome => $seed) {
    echo "from seed $seed: $outcome\n";
}
?>
--EXPECT--
from seed 1: {traffic: true, conserved: true, failed: 0, orphans: 0}
