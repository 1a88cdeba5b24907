--TEST--
A Guzzle callback runs in the task that registered it, or as if it did
--EXTENSIONS--
curl
openssl
sockets
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipWithoutLibrary('GuzzleHttp');
?>
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

use GuzzleHttp\Client;
use GuzzleHttp\Promise\{Create, Promise, Utils};
use Scheduler\{Deferred, Task, TaskLocal};

loadLibrary('GuzzleHttp');
$server = new LoopbackServer();
$client = new Client();
$get = fn (string $path, array $options = []) => $client->getAsync($server->url($path), $options)->then(fn ($response) => (string) $response->getBody());

section('promises that are older than the scheduler');
$early = [$get('/barrier/early/2/a'), $get('/barrier/early/2/b')];
$waitForEarly = fn () => (new Scheduler())->all(array_map(fn ($promise) => $promise->wait(...), $early), PATIENCE);
show('from a callback', Create::promiseFor(1)->then($waitForEarly)->then(implode(...))->wait());

$scheduler = new Scheduler();
$user = new TaskLocal();

section('each in its own task');
$job = fn (string $name) => function () use ($name, $user, $get, $client, $server) {
    $user->set($name);
    $task = Task::current();

    return $get("/redirect/barrier/first/3/{$name}")
        ->then(fn ($body) => $body . $client->get($server->url("/barrier/blocking/3/{$name}"))->getBody())
        ->then(fn ($body) => $body . $get("/barrier/nested/3/{$name}")->wait())
        ->then(fn ($body) => $name === 'b' ? throw new Failure($user->get()) : [$body, $user->get(), Task::current() === $task])
        ->wait();
};
echo implode("\n", array_map(resultOf(...), array_map(fn ($name) => $scheduler->spawn($job($name)), ['a', 'b', 'c']))), "\n";

section('a callback that blocks holds up nobody');
[$entered, $release] = [new Deferred(), new Deferred()];
$latch = new ServerLatch($server);
$blocked = $scheduler->spawn(fn () => $get($latch->path('x'))->then(function () use ($entered, $release) {
    $entered->resolve();

    return $release->await();
})->wait());
runUntilHeld($scheduler, $latch, $blocked);
$otherLatch = new ServerLatch($server);
$other = $scheduler->spawn(fn () => $get($otherLatch->path('other'))->wait());
runUntilHeld($scheduler, $otherLatch, $other);
$latch->open();
$entered->await(PATIENCE);
$otherLatch->open();
echo resultOf($other), "\n";
$release->resolve('released');
echo resultOf($blocked), "\n";

section('a wait is not held up by the transfers of others');
$latch = new ServerLatch($server);
$stalled = $scheduler->spawn(fn () => $get($latch->path('stalled'))->wait());
runUntilHeld($scheduler, $latch, $stalled);
show('in a task', inTask(fn () => $get('/echo/quick')->wait()));
show('delayed', inTask(fn () => $get('/echo/quick', ['delay' => 20])->wait()));
show('outside tasks', $get('/echo/quick')->wait());
show('without hooks', (new Scheduler(hooks: false))->all([fn () => $get('/echo/quick')->wait()]));
show('where nothing parks', inTask(fn () => beneathUnsafeFrame(fn () => $get('/echo/quick')->wait())));
$latch->open();
echo resultOf($stalled), "\n";
show('delayed, alone', inTask(fn () => $get('/echo/quick', ['delay' => 20])->wait()));

section('promises that change hands');
$asUser = fn (string $name, Closure $body) => function () use ($user, $name, $body) {
    $user->set($name);

    return $body();
};
$signed = fn ($promise) => $promise->then(fn ($body) => "{$body} for {$user->get()}");
show('to children', inTask($asUser('parent', fn () => $scheduler->all(array_map(
    fn ($promise) => $asUser('child', fn () => [$promise->wait(), $user->get()]),
    [$signed($get('/barrier/children/2/a')), $signed($get('/barrier/children/2/b')), $signed(Create::promiseFor('c'))],
)))));
show('from an ended task', inTask($asUser('heir', inTask($asUser('maker', fn () => $signed($get('/echo/x'))))->wait(...))));
$shared = new Promise(function () use (&$shared) {
    usleep(1000);
    $shared->resolve('one');
});
show('shared', $scheduler->all(array_map(fn ($name) => $asUser($name, fn () => $signed($shared)->wait()), ['a', 'b', 'c']), PATIENCE));
inTask($asUser('ended', fn () => Create::promiseFor(1)->then(fn () => show('left behind by', $user->get()))));
Utils::queue()->run();

section('a callback runs while its task waits for something else');
foreach (['run' => fn () => Utils::queue()->run(), 'wait' => fn () => $get('/echo/x')->wait()] as $name => $drive) {
    [$promise, $bridge] = [new Promise(), new Deferred()];
    show($name, $scheduler->all([
        $asUser('owner', fn () => [$signed($promise)->then($bridge->resolve(...)), $bridge->await()][1]),
        $asUser('driver', fn () => [$promise->resolve('value'), $drive()]),
    ], PATIENCE)[0]);
}

section("a waiter's deadline does not cut another's callback");
$promise = Create::promiseFor(1)->then(fn () => usleep(30_000) ?? 'whole');
inTask(fn () => outcome(fn () => $scheduler->timeout(0.001, $promise->wait(...))));
show('result', $promise->wait());

section('a promise that nothing can settle');
showMentions('no wait function', inTask(fn () => thrownBy((new Promise())->wait(...)))->getMessage(), 'no internal wait function');
showMentions('an idle one', inTask(fn () => thrownBy((new Promise(fn () => null))->wait(...)))->getMessage(), 'did not resolve');
show('memory stays flat', staysFlat(fn () => inTask(fn () => Utils::all([$signed(Create::promiseFor(1))])->wait())));
?>
--EXPECT--
-- promises that are older than the scheduler
from a callback: "ab"
-- each in its own task
["aaa", "a", true]
throws Failure(b)
["ccc", "c", true]
-- a callback that blocks holds up nobody
"other"
"released"
-- a wait is not held up by the transfers of others
in a task: "quick"
delayed: "quick"
outside tasks: "quick"
without hooks: ["quick"]
where nothing parks: "quick"
"stalled"
delayed, alone: "quick"
-- promises that change hands
to children: [["a for parent", "child"], ["b for parent", "child"], ["c for parent", "child"]]
from an ended task: "x for maker"
shared: ["one for a", "one for b", "one for c"]
left behind by: "ended"
-- a callback runs while its task waits for something else
run: "value for owner"
wait: "value for owner"
-- a waiter's deadline does not cut another's callback
result: "whole"
-- a promise that nothing can settle
no wait function: complete
an idle one: complete
memory stays flat: true
