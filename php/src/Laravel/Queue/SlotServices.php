<?php

declare(strict_types=1);

namespace Scheduler\Laravel\Queue;

use Illuminate\Contracts\Foundation\Application;
use Illuminate\Database\Connection;
use Illuminate\Database\Events\ConnectionEstablished;
use Illuminate\Mail\MailManager;
use Illuminate\Queue\QueueManager;
use Illuminate\Redis\RedisManager;
use Scheduler\Isolation;
use Scheduler\Laravel\PoolingConnector;
use Throwable;

/**
 * Gives each slot the connections that a worker of its own would have, so that no job waits for another's.
 *
 * One that the application made while it booted stays shared, because a new one would lack what was set on it, such
 * as Mail::alwaysTo().
 */
final class SlotServices
{
    /** @var list<array{MailManager|RedisManager, string}> */
    private array $drivers = [];
    /** @var array<string, int> The transactions that the worker runs in, as it may in a test. */
    private array $levels = [];
    /** @var list<object> */
    private array $flags = [];

    public function __construct(
        private readonly Application $app,
        private readonly string $connection,
        int $concurrency,
    ) {
        // A change of session takes a connection other than the first.
        PoolingConnector::raiseDefaultSize($concurrency + 1, $app['config']);
        $this->findRedisConnections();
        $this->findMailers();
        foreach ($app['db']->getConnections() as $name => $database) {
            $this->levels[$name] = $database->transactionLevel();
            $this->isolateQueryTime($database);
        }
        $app['events']->listen(fn(ConnectionEstablished $event) => $this->isolateQueryTime($event->connection));
    }

    /** Call this in a slot's task. What it purges is then that task's own, and is made when it is first used. */
    public function open(QueueManager $queues): QueueManager
    {
        foreach ($this->drivers as [$manager, $name]) {
            $manager->purge($name);
        }
        if ((new Transport($this->app, $this->connection))->mayKeepState()) {
            $queues = clone $queues;
            (fn() => $this->connections = [])->call($queues);
        }
        return $queues;
    }

    /** Ends the running job's transactions, as the end of its process would. */
    public function rollBack(): void
    {
        foreach ($this->app['db']->getConnections() as $name => $database) {
            try {
                $database->rollBack($this->levels[$name] ?? 0);
            } catch (Throwable) {
                // The cut has closed the connection, and the transaction with it.
                continue;
            }
        }
    }

    private function findRedisConnections(): void
    {
        $config = $this->app['config']['database.redis'] ?? [];
        if ($config === [] || !$this->app->bound('redis') || !($redis = $this->app['redis']) instanceof RedisManager) {
            return;
        }
        $names = array_diff(array_keys($config + ($config['clusters'] ?? [])), ['client', 'options', 'clusters']);
        $blocked = (new Transport($this->app, $this->connection))->blockedRedis();
        foreach ($names as $name) {
            if ($name === $blocked || !isset($redis->connections()[$name])) {
                $this->drivers[] = [$redis, (string) $name];
            }
        }
    }

    private function findMailers(): void
    {
        if (!$this->app->bound('mail.manager') || !($mail = $this->app['mail.manager']) instanceof MailManager) {
            return;
        }
        $made = (fn(): array => $this->mailers)->call($mail);
        foreach (array_diff_key($this->app['config']['mail.mailers'] ?? [], $made) as $name => $config) {
            if (($config['transport'] ?? null) !== 'array') {
                $this->drivers[] = [$mail, (string) $name];
            }
        }
    }

    /** whenQueryingForLongerThan() counts for each job. Its list of handlers stays shared. */
    private function isolateQueryTime(Connection $database): void
    {
        Isolation::properties($database, 'totalQueryDuration');
        array_push(
            $this->flags,
            ...(function (): array {
                $flags = [];
                foreach (array_keys($this->queryDurationHandlers) as $key) {
                    $flags[] = $flag = new class() {
                        public mixed $hasRun = false;
                    };
                    $this->queryDurationHandlers[$key]['has_run'] = &$flag->hasRun;
                    Isolation::properties($flag, 'hasRun');
                }
                return $flags;
            })->call($database),
        );
    }
}
