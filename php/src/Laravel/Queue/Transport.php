<?php

declare(strict_types=1);

namespace Scheduler\Laravel\Queue;

use Illuminate\Contracts\Foundation\Application;
use Illuminate\Support\ConfigurationUrlParser;

/** What the configuration says about the queue connection that a worker takes its jobs from. */
final class Transport
{
    /** @var array<string, mixed> */
    private readonly array $config;

    public function __construct(
        private readonly Application $app,
        private readonly string $name,
    ) {
        $config = $app['config']["queue.connections.{$name}"] ?? [];
        $this->config = ($config['driver'] ?? null) === 'failover'
            ? $app['config']["queue.connections.{$config['connections'][0]}"] ?? []
            : $config;
    }

    /** Whether a job belongs to the connection that took it, as Beanstalkd's and AMQP's do. */
    public function mayKeepState(): bool
    {
        return !\in_array($this->driver(), ['redis', 'database', 'sqs'], true);
    }

    /** The Redis connection that waiting for a job keeps busy, if any. */
    public function blockedRedis(): ?string
    {
        return $this->driver() === 'redis' && isset($this->config['block_for']) ? $this->redis() : null;
    }

    public function whyItBlocks(): ?string
    {
        if (!filter_var(\ini_get('fiber_scheduler.hooks'), FILTER_VALIDATE_BOOL)) {
            return 'With fiber_scheduler.hooks off, every call blocks, so jobs do not overlap.';
        }
        $client = match ($this->driver()) {
            'database' => \in_array($this->database(), ['mysql', 'mariadb', 'pgsql'], true) ? null : $this->database(),
            default => null,
        };
        return match (true) {
            $client !== null
                => "The [{$this->name}] connection uses {$client}, which blocks: all jobs wait while one is taken or deleted.",
            \in_array($this->driver(), ['redis', 'database', 'sqs', 'beanstalkd'], true) => null,
            \in_array($this->driver(), ['sync', 'deferred', 'background', 'null'], true)
                => "The [{$this->name}] connection keeps no jobs for a worker.",
            default => "The [{$this->name}] connection's driver is unknown. If its client is a PHP extension, it blocks: all jobs wait while one is taken or deleted.",
        };
    }

    private function driver(): ?string
    {
        return $this->config['driver'] ?? null;
    }

    private function redis(): string
    {
        return $this->config['connection'] ?? 'default';
    }

    private function database(): ?string
    {
        $name = $this->config['connection'] ?? $this->app['config']['database.default'];
        $config = $this->app['config']["database.connections.{$name}"] ?? [];
        return (new ConfigurationUrlParser())->parseConfiguration($config)['driver'] ?? null;
    }
}
