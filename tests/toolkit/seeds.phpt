--TEST--
Seeds::check() fails a PHPUnit test with the seed that replays it, and when the race finder is off
--SKIPIF--
<?php if (!is_file('/usr/share/php/PHPUnit/Framework/Attributes/Test.php')) exit('skip needs PHPUnit 10 or later: use scripts/debian'); ?>
--FILE--
<?php
require __DIR__ . '/../support/core.php';

function phpunit(int $races, string ...$arguments): string
{
    [$process, $output] = startPhp(['-d', "fiber_scheduler.races=$races", '/usr/bin/phpunit', '--no-configuration', '--cache-directory=' . sys_get_temp_dir(), ...$arguments, __DIR__ . '/SeedsExample.php']);
    return stream_get_contents($output);
}

$report = phpunit(1);
showMentions('report', $report, 'FFF.S', 'in a task', 'Race on SeedsExample::$user at', 'Isolation::properties(');
preg_match('/testOrder\n.*SCHEDULER_SEED=(\d+)/', $report, $found);
putenv("SCHEDULER_SEED=$found[1]");
showMentions('replayed', phpunit(1, '--filter=testOrder'), "Failed with seed $found[1].");
$passes = function (int $seed): bool {
    return Scheduler::simulate(fn () => Scheduler::current()->any([fn () => true, fn () => false]), $seed);
};
putenv('SCHEDULER_SEED=' . current(array_filter(range(1, 100), $passes)));
showMentions('another seed alone', phpunit(1, '--filter=testOrder'), 'OK (1 test');
showMentions('finder off', phpunit(0, '--filter=testRight'), 'The race finder is off');
?>
--EXPECT--
report: complete
replayed: complete
another seed alone: complete
finder off: complete
