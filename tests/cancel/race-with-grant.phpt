--TEST--
When a wake-up and a cancellation share a tick, the first decides, and no value or permit is lost
--FILE--
<?php
use Scheduler\{Channel, Deferred, Pool, Semaphore};

require __DIR__ . '/../support/core.php';

$scheduler = reportingScheduler();
$drain = function (Channel $channel) {
    $channel->close();
    return iterator_to_array($channel, false);
};
$receiving = fn (callable $receive) => function () use ($receive, $drain) {
    $channel = new Channel(1);
    return [fn () => $receive($channel), fn () => $channel->send('value'), fn () => $drain($channel)];
};

// Each kind gives the wait, what ends it, and a look at what is left afterwards.
$kinds = [
    'receive' => $receiving(fn ($channel) => $channel->receive()),
    'foreach' => $receiving(function ($channel) { foreach ($channel as $value) { return $value; } }),
    'select' => $receiving(fn ($channel) => Channel::select([new Channel(), $channel])[1]),
    'send' => function () use ($drain) {
        $channel = new Channel(1);
        $channel->send('filler');
        return [fn () => $channel->send('value'), $channel->receive(...), fn () => $drain($channel)];
    },
    'Deferred::await' => function () {
        $deferred = new Deferred();
        return [$deferred->await(...), fn () => $deferred->resolve('value'), $deferred->await(...)];
    },
    'acquire' => function () {
        $semaphore = new Semaphore();
        $semaphore->acquire();
        return [fn () => $semaphore->with(fn () => 'permit'), $semaphore->release(...), fn () => $semaphore->with(fn () => 'permit')];
    },
    'Pool::with' => function () {
        $pool = new Pool(fn () => 'resource', 1);
        $holder = new Fiber(fn () => $pool->with(fn () => Fiber::suspend()));
        $holder->start();
        return [fn () => $pool->with('strval'), $holder->resume(...), fn () => $pool->with('strval')];
    },
];
foreach (['wake-up first' => true, 'cancellation first' => false] as $title => $wakeFirst) {
    section($title);
    foreach ($kinds as $name => $make) {
        [$wait, $wake, $left] = $make();
        $task = $scheduler->spawn(fn () => outcome($wait) . ', then ' . outcome($scheduler->yield(...)));
        letTasksPark($scheduler);
        $wakeFirst ? [$wake(), $task->cancel()] : [$task->cancel(), $wake()];
        $seen = $task->await();
        show("$name: $seen; left", $left());
    }
}
?>
--EXPECT--
-- wake-up first
receive: "value", then throws CancelledError; left: []
foreach: "value", then throws CancelledError; left: []
select: "value", then throws CancelledError; left: []
send: null, then throws CancelledError; left: ["value"]
Deferred::await: "value", then throws CancelledError; left: "value"
acquire: "permit", then throws CancelledError; left: "permit"
Pool::with: "resource", then throws CancelledError; left: "resource"
-- cancellation first
receive: throws CancelledError, then null; left: ["value"]
foreach: throws CancelledError, then null; left: ["value"]
select: throws CancelledError, then null; left: ["value"]
send: throws CancelledError, then null; left: []
Deferred::await: throws CancelledError, then null; left: "value"
acquire: throws CancelledError, then null; left: "permit"
Pool::with: throws CancelledError, then null; left: "resource"
