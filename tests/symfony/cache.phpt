--TEST--
Tasks that share a pool of Symfony's Cache lose neither writes nor cancellations
--EXTENSIONS--
memcached
redis
--SKIPIF--
<?php
require __DIR__ . '/app/autoload.php';
skipWithout('Symfony/Component/Cache');
shell_exec('command -v memcached') ?? exit('skip memcached is not installed');
?>
--FILE--
<?php
require __DIR__ . '/support.php';
require __DIR__ . '/../hooks/support/HoldingProxy.php';
require __DIR__ . '/../support/ServerProcess.php';
loadParts('Symfony/Component/Cache');

use Symfony\Component\Cache\Adapter\{AdapterInterface, MemcachedAdapter, RedisAdapter, RedisTagAwareAdapter};

/** Runs the others while the first one's reply is held back, and gives the results of all. */
function whileHeld(HoldingProxy $proxy, bool $isCancelled, Closure $first, Closure ...$others): array
{
    $proxy->close();
    $scheduler = new Scheduler();
    $held = $scheduler->spawn($first);
    runUntilHeld($scheduler, $proxy, $held);
    $tasks = array_map($scheduler->spawn(...), $others);
    letTasksPark($scheduler);
    $isCancelled && $held->cancel();
    letTasksPark($scheduler);
    $proxy->open();

    return array_map(resultOf(...), [$held, ...$tasks]);
}

$put = fn (AdapterInterface $pool, string $key) => $pool->save($pool->getItem($key)->set($key));
$server = ServerProcess::memcached();
$proxy = new HoldingProxy($server->port, isOpen: true);
$memcached = fn () => new MemcachedAdapter(MemcachedAdapter::createConnection("memcached://127.0.0.1:{$proxy->port}"));
foreach (['the version of the namespace is on its way' => false, 'its fetch is cancelled' => true] as $when => $isCancelled) {
    section($when);
    inTask(fn () => [$put($pool = $memcached(), 'kept'), $put($pool, 'stale'), $pool->deleteItem('new')]);
    $pool = $memcached();
    $read = fn () => $pool->getItem('kept')->get();
    show('tasks', whileHeld($proxy, $isCancelled, $read, $read, fn () => $pool->deleteItem('stale'), fn () => $put($pool, 'new')));
    show('another process finds', inTask(fn () => array_map($memcached()->hasItem(...), ['stale', 'new'])));
}

section('a cancellation is no miss');
show('Memcached', whileHeld($proxy, true, fn () => $pool->get('kept', fn () => 'computed')));
$proxy = new HoldingProxy(databasePort('redis'), isOpen: true);
$redis = inTask(fn () => RedisAdapter::createConnection("redis://127.0.0.1:{$proxy->port}"));
show('Redis', whileHeld($proxy, true, fn () => (new RedisAdapter($redis, uniqueName()))->deleteItem('any')));

foreach ([RedisAdapter::class, RedisTagAwareAdapter::class] as $class) {
    section("another task's commit takes a deferred item: " . substr(strrchr($class, '\\'), 1));
    $pool = new $class($redis, uniqueName());
    $item = inTask(fn () => [$put($pool, 'warm'), $pool->getItem('deferred')][1]);
    // So that the cancelled commit writes nothing.
    $scheduler = new Scheduler();
    $proxy->close();
    $busy = $scheduler->spawn(fn () => $redis->ping());
    runUntilHeld($scheduler, $proxy, $busy);
    $pool->saveDeferred($item->set('value'));
    [$other, $own] = [$scheduler->spawn($pool->commit(...)), $scheduler->spawn($pool->commit(...))];
    letTasksPark($scheduler);
    $other->cancel();
    letTasksPark($scheduler);
    $proxy->open();
    show('commits', [resultOf($other), resultOf($own)]);
    show('item', inTask(fn () => $pool->getItem('deferred')->get()));
}

section('an item that cannot be written is not deferred again');
$pool = new RedisAdapter($redis, uniqueName());
final class Broken
{
    public function __serialize(): array
    {
        throw new TypeError();
    }
}
inTask(fn () => $pool->saveDeferred($pool->getItem('broken')->set(new Broken())));
show('commits', inTask(fn () => [outcome($pool->commit(...)), $pool->commit()]));

section('pipelines on the nodes of a RedisArray');
// Two names for one server make two nodes.
$hosts = ["127.0.0.1:{$proxy->port}", "tcp://127.0.0.1:{$proxy->port}"];
$array = inTask(fn () => new RedisArray($hosts, ['distributor' => fn (string $key) => (int) $key[-1]]));
foreach ([RedisAdapter::class, RedisTagAwareAdapter::class] as $class) {
    $committing = function (string ...$keys) use ($class, $array) {
        $pool = new $class($array, uniqueName());
        inTask(fn () => $pool->save($pool->getItem('warm0')));
        array_map($pool->saveDeferred(...), inTask(fn () => array_map($pool->getItem(...), $keys)));

        return $pool->commit(...);
    };
    show('commits', whileHeld($proxy, false, $committing('a0', 'a1'), $committing('b0', 'b1'), $committing('c1', 'c0')));
}
?>
--EXPECT--
-- the version of the namespace is on its way
tasks: ["\"kept\"", "\"kept\"", "true", "true"]
another process finds: [false, true]
-- its fetch is cancelled
tasks: ["throws CancelledError", "\"kept\"", "true", "true"]
another process finds: [false, true]
-- a cancellation is no miss
Memcached: ["throws CancelledError"]
Redis: ["throws CancelledError"]
-- another task's commit takes a deferred item: RedisAdapter
commits: ["throws CancelledError", "true"]
item: "value"
-- another task's commit takes a deferred item: RedisTagAwareAdapter
commits: ["throws CancelledError", "true"]
item: "value"
-- an item that cannot be written is not deferred again
commits: ["throws TypeError", true]
-- pipelines on the nodes of a RedisArray
commits: ["true", "true", "true"]
commits: ["true", "true", "true"]
