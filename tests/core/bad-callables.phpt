--TEST--
A non-callable is a TypeError everywhere
--FILE--
<?php
use Scheduler\{Pool, Scope, Semaphore};

require __DIR__ . '/../support/core.php';

class Secretive { private function hidden() {} }

$scheduler = new Scheduler();
$fine = fn () => print "ran\n";
$calls = [
    'Scheduler' => fn ($bad) => new Scheduler($bad),
    'spawn' => $scheduler->spawn(...),
    'spawn onError' => fn ($bad) => $scheduler->spawn($fine, $bad),
    'map' => fn ($bad) => $scheduler->map([1], $bad, 1),
    'timeout' => fn ($bad) => $scheduler->timeout(1, $bad),
    'shield' => $scheduler->shield(...),
    'scope' => $scheduler->scope(...),
    'Scope::spawn' => fn ($bad) => $scheduler->scope(fn (Scope $scope) => $scope->spawn($bad)),
    'Semaphore::with' => (new Semaphore())->with(...),
    'Pool create' => fn ($bad) => new Pool($bad, 1),
    'Pool check' => fn ($bad) => new Pool($fine, 1, check: $bad),
    'Pool close' => fn ($bad) => new Pool($fine, 1, close: $bad),
    'Pool::with' => (new Pool($fine, 1))->with(...),
    'simulate' => Scheduler::simulate(...),
    'trace' => fn ($bad) => Scheduler::trace(temporaryFile(), $bad),
];
foreach ($calls as $name => $call) {
    show($name, array_map(fn ($bad) => thrownBy(fn () => $call($bad)), [42, 'no_such_function', [new Secretive(), 'hidden']]));
}
echo thrownBy(fn () => $scheduler->spawn(42))->getMessage(), "\n";
attempt('too few arguments', fn () => $scheduler->spawn());
attempt('too many arguments', fn () => $scheduler->yield(1));
show('tasks', $scheduler->tasks());
?>
--EXPECTF--
Scheduler: [TypeError, TypeError, TypeError]
spawn: [TypeError, TypeError, TypeError]
spawn onError: [TypeError, TypeError, TypeError]
map: [TypeError, TypeError, TypeError]
timeout: [TypeError, TypeError, TypeError]
shield: [TypeError, TypeError, TypeError]
scope: [TypeError, TypeError, TypeError]
Scope::spawn: [TypeError, TypeError, TypeError]
Semaphore::with: [TypeError, TypeError, TypeError]
Pool create: [TypeError, TypeError, TypeError]
Pool check: [TypeError, TypeError, TypeError]
Pool close: [TypeError, TypeError, TypeError]
Pool::with: [TypeError, TypeError, TypeError]
simulate: [TypeError, TypeError, TypeError]
trace: [TypeError, TypeError, TypeError]
Scheduler::spawn(): Argument #1 ($task) must be a valid callback, %s
too few arguments: throws ArgumentCountError
too many arguments: throws ArgumentCountError
tasks: []
