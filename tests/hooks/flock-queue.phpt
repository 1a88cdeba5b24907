--TEST--
Tasks get a file lock in their order of asking, and only the first in line keeps asking the kernel
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$scheduler = new Scheduler();
$path = temporaryFile();
$locked = function (int $operation) use ($path) {
    flock($file = fopen($path, 'r'), $operation);

    return $file;
};

$ways = [
    'flock and fclose' => function (int $number) use ($locked, $path, $scheduler) {
        $file = $locked(LOCK_EX);
        $scheduler->yield();
        file_put_contents($path, "{$number} ", FILE_APPEND);
        fclose($file);
    },
    'file_put_contents' => fn (int $number) => file_put_contents($path, "{$number} ", FILE_APPEND | LOCK_EX),
];
foreach ($ways as $name => $append) {
    file_put_contents($path, '');
    $holder = $locked(LOCK_EX);
    $before = $scheduler->stats()['switches'];
    $tasks = array_map(fn (int $number) => $scheduler->spawn(fn () => $append($number)), range(1, 200));
    $scheduler->sleep(0.02);
    $tasks[0]->cancel();
    $tasks[99]->cancel();
    flock($holder, LOCK_UN);
    $scheduler->run(PATIENCE);
    show($name, [
        'in order' => file_get_contents($path) === implode(' ', array_diff(range(2, 200), [100])) . ' ',
        'few switches' => $scheduler->stats()['switches'] - $before < 200 * 15,
    ]);
}

section('a task that locks again and again lets a waiter in');
$rounds = 0;
show('rounds before', $scheduler->all([
    function () use ($locked, $scheduler, &$rounds) {
        for ($file = $locked(LOCK_EX); $rounds < 50; $rounds++) {
            letTasksPark($scheduler);
            flock($file, LOCK_UN);
            flock($file, LOCK_EX);
        }
    },
    function () use ($locked, &$rounds) {
        $locked(LOCK_EX);

        return $rounds;
    },
], PATIENCE)[1]);

section('what plain PHP gets at once does not wait in line');
$reader = $locked(LOCK_SH);
$writer = $scheduler->spawn(fn () => is_resource($locked(LOCK_EX)));
letTasksPark($scheduler);
show('a second shared lock', inTask(fn () => is_resource($locked(LOCK_SH))));
show('the same lock again', inTask(fn () => flock($reader, LOCK_SH)));
show('the writer still waits', !$writer->isDone());
fclose($reader);
echo resultOf($writer), "\n";

section('a call that cannot park never waits for this process');
$holder = $locked(LOCK_EX);
$label = new class($locked) {
    public function __construct(private Closure $locked) {}

    public function __toString(): string
    {
        return get_resource_type(($this->locked)(LOCK_EX));
    }
};
$labels = [$label, 'other'];
showMentions('error', thrownBy(fn () => inTask(fn () => array_multisort($labels, SORT_STRING)))->getMessage(), 'file lock');
?>
--EXPECT--
flock and fclose: {in order: true, few switches: true}
file_put_contents: {in order: true, few switches: true}
-- a task that locks again and again lets a waiter in
rounds before: 0
-- what plain PHP gets at once does not wait in line
a second shared lock: true
the same lock again: true
the writer still waits: true
true
-- a call that cannot park never waits for this process
error: complete
