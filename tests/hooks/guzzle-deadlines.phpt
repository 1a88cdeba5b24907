--TEST--
A deadline in a wait for a Guzzle promise reaches its own task, and harms no other task and no later call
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
use GuzzleHttp\Exception\TransferException;
use GuzzleHttp\Pool;
use GuzzleHttp\Promise\{Coroutine, EachPromise, Promise, Utils};

loadLibrary('GuzzleHttp');
$server = new LoopbackServer();
$scheduler = new Scheduler();
$client = new Client();
$get = fn (string $path) => $client->getAsync($server->url($path))->then(fn ($response) => (string) $response->getBody());
$report = fn ($reason) => print "rejected\n";

$waits = [
    'wait' => fn (Closure $start) => $start()->wait(),
    'wait(false)' => fn (Closure $start) => $start()->wait(false),
    'typed otherwise' => fn (Closure $start) => $start()->otherwise(fn (TransferException $error) => $error)->wait(),
    'all' => fn (Closure $start) => Utils::all([$start(), $start()])->wait(),
    'settle' => fn (Closure $start) => Utils::settle([$start(), $start()])->wait(),
    'any' => fn (Closure $start) => Utils::any([$start(), $start()])->wait(),
    'inspectAll' => fn (Closure $start) => Utils::inspectAll([$start(), $start()]),
    'Pool' => fn (Closure $start) => Pool::batch($client, array_fill(0, 5, $start), ['concurrency' => 2, 'rejected' => $report]),
    'EachPromise' => fn (Closure $start) => (new EachPromise([$start()], ['rejected' => $report]))->promise()->wait(),
    'Coroutine' => fn (Closure $start) => Coroutine::of(fn () => yield $start())->wait(),
    'in a callback' => fn (Closure $start) => $get('/echo/x')->then(fn () => $start()->wait())->otherwise($report)->wait(),
];
foreach ($waits as $name => $wait) {
    [$own, $others] = [new ServerLatch($server), new ServerLatch($server)];
    $start = fn () => $get($own->path('never'))->then(fn () => print "a cancelled callback ran\n");
    $cancelled = $scheduler->spawn(fn () => $wait($start));
    runUntilHeld($scheduler, $own, $cancelled);
    $beside = array_map(fn (string $token) => $scheduler->spawn(fn () => $get($others->path($token))->wait()), ['a', 'b']);
    runUntilHeld($scheduler, $others, ...$beside);
    $cancelled->cancel();
    echo "{$name}: ", resultOf($cancelled);
    echo ', ', inTask(fn () => outcome(fn () => $scheduler->timeout(0.02, fn () => $wait($start))) . ', ' . $get('/echo/later')->wait());
    $others->open();
    echo ', ', implode(' ', array_map(resultOf(...), $beside)), "\n";
    $own->open();
}
show('outside tasks', $get('/echo/fine')->wait());

section('the promise can be waited for again');
foreach (['made outside' => false, 'made inside' => true] as $name => $isInside) {
    $latch = new ServerLatch($server);
    $make = fn () => Utils::all([$get($latch->path('a')), $get($latch->path('b'))]);
    $promise = $isInside ? null : $make();
    attempt($name, function () use ($scheduler, $make, &$promise) {
        $scheduler->timeout(0.02, function () use ($make, &$promise) {
            ($promise ??= $make())->wait();
        });
    });
    $latch->open();
    show($promise->getState(), inTask($promise->wait(...)));
}

section('three tasks wait for one promise, and its maker is cancelled');
$latch = new ServerLatch($server);
$shared = null;
$tasks = array_map(fn () => $scheduler->spawn(function () use (&$shared, $get, $latch) {
    return ($shared ??= $get($latch->path('token')))->wait();
}), [1, 2, 3]);
runUntilHeld($scheduler, $latch, $tasks[0]);
$tasks[0]->cancel();
echo resultOf($tasks[0]);
$latch->open();
echo ' ', resultOf($tasks[1]), ' ', resultOf($tasks[2]), "\n";

section('clean-up may use promises');
attempt('deadline', fn () => (new Scheduler(grace: PATIENCE))->timeout(0.01, function () use ($get) {
    try {
        (new Promise(fn () => sleep(3600)))->wait();
    } finally {
        show('finally', $get('/echo/sent')->wait());
    }
}));
?>
--EXPECT--
wait: throws CancelledError, throws TimeoutException, later, "a" "b"
wait(false): throws CancelledError, throws TimeoutException, later, "a" "b"
typed otherwise: throws CancelledError, throws TimeoutException, later, "a" "b"
all: throws CancelledError, throws TimeoutException, later, "a" "b"
settle: throws CancelledError, throws TimeoutException, later, "a" "b"
any: throws CancelledError, throws TimeoutException, later, "a" "b"
inspectAll: throws CancelledError, throws TimeoutException, later, "a" "b"
Pool: throws CancelledError, throws TimeoutException, later, "a" "b"
EachPromise: throws CancelledError, throws TimeoutException, later, "a" "b"
Coroutine: throws CancelledError, throws TimeoutException, later, "a" "b"
in a callback: throws CancelledError, throws TimeoutException, later, "a" "b"
outside tasks: "fine"
-- the promise can be waited for again
made outside: throws TimeoutException
pending: ["a", "b"]
made inside: throws TimeoutException
pending: ["a", "b"]
-- three tasks wait for one promise, and its maker is cancelled
throws CancelledError "token" "token"
-- clean-up may use promises
finally: "sent"
deadline: throws TimeoutException
