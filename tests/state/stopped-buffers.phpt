--TEST--
What a task was capturing when it was stopped is not sent
--EXTENSIONS--
pcntl
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler(onError: fn() => null);
$capture = function () use ($scheduler) {
    ob_start();
    echo 'SECRET';
    ob_start(fn(string $text) => "{$text} SECRET", 0, 0);
    $scheduler->sleep(INF);
};
$fails = after(0.001, new Failure('sibling'));

attempt('deadline of a group', fn() => $scheduler->all([$capture], 0.01));
attempt('a sibling throws', fn() => $scheduler->all([$capture, $fails]));
attempt('a sibling wins', fn() => $scheduler->any([$capture, after(0.001, 'won')]));
attempt('timeout', fn() => $scheduler->timeout(0.01, $capture));
attempt('the cancellation is wrapped', fn() => $scheduler->all([fn() => throw new Failure(outcome($capture)), $fails]));
attempt('the cancellation is caught', fn() => $scheduler->all([fn() => outcome($capture), $fails]));
attempt('a handler throws', fn() => $scheduler->timeout(0.01, function () use ($scheduler) {
    ob_start();
    echo 'SECRET';
    ob_start(fn() => throw new Failure('handler'));
    echo 'SECRET';
    $scheduler->sleep(INF);
}));

section('a task that goes on keeps its earlier buffers');
$goesOn = $scheduler->spawn(function () use ($scheduler, $capture, $fails) {
    ob_start();
    attempt('timeout', fn() => $scheduler->timeout(0.01, $capture));
    attempt('scope', fn() => $scheduler->scope(fn($scope) => [$scope->spawn($fails), $capture()]));
    return ob_get_clean();
});
$scheduler->yield();
ob_start();
echo $goesOn->await();
ob_end_flush();

section('one that ends by itself is flushed');
$scheduler->settle([
    fn() => ob_start() && print "returned\n",
    fn() => ob_start() && (print "threw\n") && throw new Failure(),
]);

$endings = [
    'exit in a sibling' => '$scheduler->all([fn() => ob_start() && (print "own\n") && exit]);',
    'fatal error in a sibling' => '$scheduler->all([fn() => eval("class A {} class A {}")]);',
    'end of the script' => '',
    'fork' => 'pcntl_fork() === 0 || pcntl_wait($status);',
];
foreach ($endings as $ending => $code) {
    section($ending);
    showPhpRun(<<<'PHP'
        ini_set('display_errors', '0');
        ini_set('error_log', '/dev/null');
        $scheduler = new Scheduler();
        $scheduler->spawn(fn() => ob_start() && (print 'SECRET') && $scheduler->sleep(INF));
        $scheduler->yield();
        PHP . $code);
}
?>
--EXPECT--
deadline of a group: throws TimeoutException
a sibling throws: throws Failure(sibling)
a sibling wins: "won"
timeout: throws TimeoutException
the cancellation is wrapped: throws Failure(sibling)
the cancellation is caught: throws Failure(sibling)
a handler throws: throws Failure(handler)
-- a task that goes on keeps its earlier buffers
timeout: throws TimeoutException
scope: throws Failure(sibling)
-- one that ends by itself is flushed
returned
threw
-- exit in a sibling
own
exit status: 0
-- fatal error in a sibling
exit status: 255
-- end of the script
exit status: 0
-- fork
exit status: 0
