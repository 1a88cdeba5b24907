--TEST--
A strict simulation throws for failures that nobody observed and for tasks that it left
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$strictly = fn (string $label, Closure $test) => attempt($label, fn () => Scheduler::simulate($test, strict: true));
$fails = fn (string $message, float $seconds = 1) => after($seconds, new Failure($message));

$strictly('nothing wrong', fn () => Scheduler::current()->all([after(1, 'a'), after(2, 'b')]));
$strictly('a task of its own scheduler is waited for', fn () => Scheduler::current()->spawn(after(60, 1)) && true);
$strictly('nobody awaits', function () use ($fails) { Scheduler::current()->spawn($fails('lost')); });
$strictly('the handle lives on', function () use ($fails, &$kept) { $kept = Scheduler::current()->spawn($fails('kept')); });
$strictly('another scheduler', function () use ($fails) { (new Scheduler())->spawn($fails('other')); sleep(2); });
$strictly('awaited', fn () => outcome(Scheduler::current()->spawn($fails('seen'))->await(...)));
$strictly('handled', function () use ($fails) { Scheduler::current()->spawn($fails('seen'), onError: fn () => null); });
$strictly('the handler rethrows', function () use ($fails) {
    Scheduler::current()->spawn($fails('rethrown'), onError: fn ($error) => throw $error);
});

section('only one can be thrown');
showMentions('log', logOf(fn () => $strictly('two', function () use ($fails) {
    Scheduler::current()->spawn($fails('second', 2));
    Scheduler::current()->spawn($fails('first', 1));
})), 'second');
showMentions('log', logOf(fn () => $strictly('its own comes first', function () use ($fails) {
    Scheduler::current()->spawn($fails('lost'));
    $fails('own', 2)();
})), 'lost');

section('unfinished tasks');
$error = thrownBy(fn () => Scheduler::simulate(function () {
    (new Scheduler())->spawn(parksUntilCancelled('straggler'), name: 'straggler');
    sleep(1);
}, strict: true));
showMentions($error::class, $error->getMessage(), '1 unfinished task', '"straggler"');
$strictly('its clean-up fails', function () { (new Scheduler())->spawn(failsInCleanUp('clean-up')); sleep(1); });
show('left', (new Scheduler())->stats()['tasks']);
$strictly('background', function () { (new Scheduler(background: true))->spawn(fn () => (new Scheduler\Deferred())->await()); });

section('what is not its own');
Scheduler::onError(fn ($error) => show('last resort', $error));
(new Scheduler())->spawn(fn () => throw new Failure('outside'));
$strictly('the last resort is not asked', function () use ($fails) { Scheduler::current()->spawn($fails('inside')); });
Scheduler::simulate(function () use ($fails) { Scheduler::current()->spawn($fails('not strict')); });
Scheduler::onError(null);

section('exit() loses no failure');
showPhpRun('ini_set("error_log", "/dev/stdout"); Scheduler::simulate(function () {
    Scheduler::current()->spawn(fn () => throw new Failure("before the exit"));
    sleep(1);
    exit(3);
}, strict: true);');
?>
--EXPECTF--
nothing wrong: ["a", "b"]
a task of its own scheduler is waited for: true
nobody awaits: throws Failure(lost)
the handle lives on: throws Failure(kept)
another scheduler: throws Failure(other)
awaited: "throws Failure(seen)"
handled: null
the handler rethrows: throws Failure(rethrown)
-- only one can be thrown
two: throws Failure(first)
log: complete
its own comes first: throws Failure(own)
log: complete
-- unfinished tasks
straggler cleaned up
LogicException: complete
its clean-up fails: throws Failure(clean-up)
left: 0
background: null
-- what is not its own
last resort: Failure(outside)
the last resort is not asked: throws Failure(inside)
last resort: Failure(not strict)
-- exit() loses no failure
[%s] fiber_scheduler: task "task-2" (spawned at %s) failed with Failure: before the exit in %s
Stack trace:
#0 [internal function]: {closure%S}()
#1 {main}
exit status: 3
