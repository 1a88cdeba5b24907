--TEST--
No other task runs inside atomic code, and its deadlines hold
--FILE--
<?php
namespace Shop {
    interface Sender { public function send(): void; }
    class Mailer implements Sender
    {
        public function send(): void { usleep(1000); }
        public function peek(): void { usleep(1000); }
    }
    final class Override extends Mailer { public function send(): void { usleep(1000); } }
    trait Flushes { public function flush(): void { usleep(1000); } }
    final class Buffer { use Flushes; }
    trait Drains { use Flushes; }
    final class Pipe { use Drains; }
    final class Whole { public static function any(): void { array_map(fn () => usleep(1000), [1]); } }
}
namespace Legacy\Deep {
    function work(): void { usleep(1000); }
}
namespace {
use Scheduler\{Channel, Deferred, Isolation, Semaphore};

require __DIR__ . '/../support/serial.php';

$scheduler = new Scheduler();
$isAlone = function (callable $call) use ($scheduler): bool {
    $ran = false;
    return $scheduler->all([function () use ($call, &$ran) { $call(); return !$ran; }, function () use (&$ran) { $ran = true; }])[0];
};
[$near, $far] = socketPair();
stream_set_blocking($near, true);
$select = function (?int $seconds) use ($near) { $read = [$near]; return stream_select($read, $none, $none, $seconds, $seconds === null ? null : 1000); };

section('atomic');
foreach ([
    'usleep' => fn () => usleep(1000),
    'sleep' => fn () => $scheduler->sleep(0.001),
    'yield' => fn () => $scheduler->yield(),
    'waitReadable' => fn () => $scheduler->waitReadable($near, 0.001),
    'stream_select' => fn () => $select(0),
    'in a Fiber' => fn () => (new Fiber(fn () => usleep(1000)))->start(),
] as $name => $wait) {
    show($name, [$isAlone($wait), $isAlone(fn () => Isolation::atomic($wait))]);
}
attempt('result', fn () => Isolation::atomic(fn () => Isolation::atomic(fn () => 42)));
attempt('failure', fn () => Isolation::atomic(fn () => throw new Failure('inside')));
$fiber = new Fiber(fn () => Isolation::atomic(fn () => Fiber::suspend()));
$fiber->start();
show('beside a Fiber that is suspended inside', $isAlone(fn () => usleep(1000)));
$fiber->resume();

section('deadlines');
foreach (['sleep' => fn () => sleep(600), 'fread' => fn () => fread($near, 1), 'stream_select' => fn () => $select(null)] as $name => $wait) {
    attempt("$name in timeout", fn () => $scheduler->timeout(0.01, fn () => Isolation::atomic($wait)));
    attempt("$name in a group", fn () => $scheduler->all([fn () => Isolation::atomic($wait)], timeout: 0.01));
}

section('waits for another task');
$taken = new Semaphore();
$taken->acquire();
foreach ([
    fn () => (new Channel())->receive(),
    fn () => (new Deferred())->await(),
    fn () => $scheduler->all([fn () => 1]),
    $taken->acquire(...),
] as $wait) {
    echo $scheduler->spawn(fn () => thrownBy(fn () => Isolation::atomic($wait)))->await()->getMessage(), "\n";
}
attempt('a spawn runs afterwards', fn () => Isolation::atomic(fn () => $scheduler->spawn(fn () => 'later'))->await());

section('atomicIn');
Isolation::atomicIn('\SHOP\sender::send', 'Shop\Flushes::flush', 'Shop\Whole::*', 'Legacy\*', 'declared_later', 'time_nanosleep', 'mispelt');
if (true) {
    function declared_later(?Closure $wait = null): void { $wait ? $wait() : usleep(1000); }
}
foreach ([
    'method' => [new Shop\Mailer(), 'send'],
    'override' => (new Shop\Override())->send(...),
    'trait' => [new Shop\Buffer(), 'flush'],
    'trait of a trait' => [new Shop\Pipe(), 'flush'],
    'whole class' => 'Shop\Whole::any',
    'namespace' => 'Legacy\Deep\work',
    'function' => 'declared_later',
    'built-in function' => fn () => time_nanosleep(0, 1_000_000),
    'another method' => [new Shop\Mailer(), 'peek'],
] as $name => $call) {
    show($name, $isAlone($call));
}
attempt('deadline', fn () => $scheduler->timeout(0.01, fn () => declared_later(fn () => sleep(600))));
echo thrownBy(fn () => declared_later(fn () => (new Channel())->receive()))->getMessage(), "\n";
}
?>
--EXPECT--
-- atomic
usleep: [false, true]
sleep: [false, true]
yield: [false, true]
waitReadable: [false, true]
stream_select: [false, true]
in a Fiber: [false, true]
result: 42
failure: throws Failure(inside)
beside a Fiber that is suspended inside: false
-- deadlines
sleep in timeout: throws TimeoutException
sleep in a group: throws TimeoutException
fread in timeout: throws TimeoutException
fread in a group: throws TimeoutException
stream_select in timeout: throws TimeoutException
stream_select in a group: throws TimeoutException
-- waits for another task
Cannot wait for another task inside Scheduler\Isolation::atomic(), which is atomic. Wait before that call, or after it
Cannot wait for another task inside Scheduler\Isolation::atomic(), which is atomic. Wait before that call, or after it
Cannot wait for another task inside Scheduler\Isolation::atomic(), which is atomic. Wait before that call, or after it
Cannot wait for another task inside Scheduler\Isolation::atomic(), which is atomic. Wait before that call, or after it
a spawn runs afterwards: "later"
-- atomicIn
method: true
override: true
trait: true
trait of a trait: true
whole class: true
namespace: true
function: true
built-in function: true
another method: false
deadline: throws TimeoutException
Cannot wait for another task inside declared_later(), which is atomic. Wait before that call, or after it
fiber_scheduler: Isolation::atomicIn() was given names that were never declared: mispelt
