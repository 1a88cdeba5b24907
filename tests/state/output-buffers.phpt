--TEST--
Output buffers belong to the task that made them
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$render = fn (string $name) => function () use ($scheduler, $name) {
    $level = ob_get_level();
    ob_start();
    echo "{$name}1 ";
    $scheduler->yield();
    ob_start(fn ($text) => strtoupper($text));
    echo "{$name}2 ";
    $scheduler->sleep(0.001);
    $depth = ob_get_level() - $level;
    ob_end_flush();
    echo "{$name}3";
    return [$depth, ob_get_clean()];
};
show('collected', $scheduler->all([$render('a'), $render('b'), fn () => [$scheduler->yield(), print "unbuffered task\n"][1]]));

section('top level and children do not write into a parked task');
$task = $scheduler->spawn(function () use ($scheduler) {
    ob_start();
    echo 'own text';
    $scheduler->all([fn () => print "child\n"]);
    $scheduler->sleep(0.001);
    return ob_get_clean();
});
$scheduler->yield();
show('level at top level', ob_get_level());
show('collected', $task->await());

section('buffers left open are flushed when their task ends, unless it was cancelled');
$endings = [fn () => null, fn () => throw new Failure('boom'), fn () => [Scheduler\Task::current()->cancel(), $scheduler->yield()]];
foreach ($endings as $number => $end) {
    $scheduler->settle([function () use ($number, $end) {
        ob_start(fn ($text) => strtoupper($text));
        ob_start();
        echo "ending $number\n";
        $end();
    }]);
}
show('levels afterwards', [ob_get_level(), $scheduler->spawn(ob_get_level(...))->await()]);
?>
--EXPECT--
unbuffered task
collected: [[2, "a1 A2 a3"], [2, "b1 B2 b3"], 1]
-- top level and children do not write into a parked task
level at top level: 0
child
collected: "own text"
-- buffers left open are flushed when their task ends, unless it was cancelled
ENDING 0
ENDING 1
levels afterwards: [0, 0]
