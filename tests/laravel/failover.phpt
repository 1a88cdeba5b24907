--TEST--
Laravel: the failover drivers go on to the next driver after a fault, and not after a cancellation (MySQL)
--SKIPIF--
<?php require __DIR__ . '/skip.php'; skipBeforeLaravel(13); ?>
--INI--
opcache.enable_cli=1
opcache.file_update_protection=0
--FILE--
<?php

use Illuminate\Cache\ArrayStore;
use Illuminate\Cache\Events\CacheFailedOver;
use Illuminate\Queue\Connectors\ConnectorInterface;
use Illuminate\Queue\Events\QueueFailedOver;
use Illuminate\Queue\NullQueue;
use Illuminate\Support\Facades\{Cache, Event, Mail, Queue};

require __DIR__ . '/runs.php';
require __DIR__ . '/../support/SmtpServer.php';
install('mysql');

/** Where the first driver does what each call's text says, and the second only takes note. */
function serve(string $driver, string $text, ArrayObject $log): string
{
    if ($driver === 'first') {
        match ($text) {
            'stall' => [meet('stalled'), sleep(600)],
            'break' => throw new RuntimeException('down'),
            default => meet(),
        };
    }

    return $log[] = "{$driver} got {$text}";
}

/** @param Closure(string): mixed $call */
function tryEach(Closure $run, Closure $call, ArrayObject $log): array
{
    Event::listen([CacheFailedOver::class, QueueFailedOver::class], fn (object $event) => $log[] = $event->exception->getMessage());
    $cancelled = function () use ($call): string {
        $task = (new Scheduler())->spawn(fn () => $call('stall'));
        meet('stalled');
        $task->cancel();
        caught($task->await(...))();

        return $task->state()->name;
    };

    // The second cancellation meets a driver that is known to be failing, for which there is no event.
    return [...$run([$cancelled]), $call('break'), ...$run([$cancelled]), $run(jobsFor(['a', 'b'], $call)), sorted($log)];
}

inTasks('the cache', function (Closure $run) {
    $log = new ArrayObject();
    Cache::extend('scripted', fn ($app, array $config) => Cache::repository(new class($config['name'], $log) extends ArrayStore {
        public function __construct(private string $name, private ArrayObject $log) {}

        public function get($key)
        {
            return serve($this->name, $key, $this->log);
        }
    }));
    config([
        'cache.stores.first' => ['driver' => 'scripted', 'name' => 'first'],
        'cache.stores.second' => ['driver' => 'scripted', 'name' => 'second'],
        'cache.stores.both' => ['driver' => 'failover', 'stores' => ['first', 'second']],
    ]);

    return tryEach($run, Cache::store('both')->get(...), $log);
});

inTasks('the queue', function (Closure $run) {
    $log = new ArrayObject();
    Queue::extend('scripted', fn () => new class($log) implements ConnectorInterface {
        public function __construct(private ArrayObject $log) {}

        public function connect(array $config)
        {
            return new class($this->log) extends NullQueue {
                public function __construct(private ArrayObject $log) {}

                public function push($job, $data = '', $queue = null)
                {
                    return serve($this->getConnectionName(), $job, $this->log);
                }
            };
        }
    });
    config([
        'queue.connections.first' => ['driver' => 'scripted'],
        'queue.connections.second' => ['driver' => 'scripted'],
        'queue.connections.both' => ['driver' => 'failover', 'connections' => ['first', 'second']],
    ]);
    $queue = Queue::connection('both');

    return [...tryEach($run, $queue->push(...), $log), $queue->manager === app('queue')];
});

inTasks('mail', function () {
    [$first, $second] = [new SmtpServer(), new SmtpServer()];
    config([
        'mail.mailers.first' => ['transport' => 'smtp', 'host' => '127.0.0.1', 'port' => $first->port],
        'mail.mailers.second' => ['transport' => 'smtp', 'host' => '127.0.0.1', 'port' => $second->port],
        'mail.mailers.both' => ['transport' => 'failover', 'mailers' => ['first', 'second']],
    ]);
    $mailer = Mail::mailer('both');
    $send = fn (string $to) => $mailer->raw('text', fn ($message) => $message->to("{$to}@example.test"));
    $task = (new Scheduler())->spawn(fn () => $send('stall.cut'));
    while ($first->arrived('cut') === 0 && !$task->isDone()) {
        (new Scheduler())->sleep(0.002);
    }
    $task->cancel();
    $outcome = strtok(caught($task->await(...))(), ':');
    $send('next');

    return [$outcome, array_column($first->takeMessages(), 'to'), $second->takeMessages(), $second->arrived('cut')];
});
?>
--EXPECT--
the cache: ["Cancelled","second got break","Cancelled",["first got a","first got b"],["down","first got a","first got b","second got break"]]
the queue: ["Cancelled","second got break","Cancelled",["first got a","first got b"],["down","first got a","first got b","second got break"],true]
mail: ["CancelledError",[["next@example.test"]],[],0]
