<?php

declare(strict_types=1);

require_once __DIR__ . '/../CuttingProxy.php';
require_once __DIR__ . '/../core.php';
require_once __DIR__ . '/../databases.php';
require_once __DIR__ . '/WorkerProcess.php';

/** Keeps one worker running. Only a cut connection may end it unasked. */
final class ProcessManager
{
    /** A stock worker can be stuck for good on a connection that was cut in a commit. */
    private const STOCK_LIFETIME_AFTER_CUT = 3;

    private WorkerProcess $worker;
    private ?int $cutAt = null;
    private int $restartsLeft = 0;

    /** @var list<string> */
    private array $faults = [];

    /** @var array<string, int> The proxies' ports, by the variable that names them. */
    private array $environment = [];

    /** @var ArrayObject<int, resource> */
    private readonly ArrayObject $proxied;

    /** @param list<string> $command */
    public function __construct(
        private readonly array $command,
        private readonly bool $isStock,
        bool $isProxied,
    ) {
        $this->proxied = $proxied = new ArrayObject();
        foreach ($isProxied ? ['redis', 'mysql'] : [] as $server) {
            $this->environment['TEST_'
                . strtoupper($server)
                . '_PORT'] = acceptInBackground(static function ($near) use ($server, $proxied): void {
                $proxied[(int) $near] = $near;
                try {
                    relay($near, connectToLoopback(databasePort($server)));
                } finally {
                    unset($proxied[(int) $near]);
                }
            });
        }
        $this->start();
    }

    public function until(Closure $condition): void
    {
        while (!$condition()) {
            if ($this->needsRestart()) {
                $this->restartsLeft--;
                $this->restart(SIGTERM);
            }
            $this->worker->until(fn(): bool => $condition() || $this->needsRestart(), 300);
        }
    }

    /** Closes every connection that the worker has. */
    public function cut(): void
    {
        [$this->cutAt, $this->restartsLeft] = [time(), 1];
        array_map(static fn($stream) => @stream_socket_shutdown($stream, STREAM_SHUT_RDWR), [...$this->proxied]);
    }

    public function restart(int $signal): void
    {
        $this->stop($signal);
        $this->start();
    }

    /** @return list<string> The wrong endings so far. */
    public function stop(int $signal = SIGTERM): array
    {
        $this->worker->signal($signal);
        // A worker that has only just started has no handler yet.
        $isOrderly = in_array($this->worker->wait(), ['status 0', "signal {$signal}"], true);
        if (!$isOrderly && $this->cutAt === null) {
            $this->faults[] = "it ended with {$this->worker->ending()}: " . substr($this->worker->output(), -1000);
        }

        return $this->faults;
    }

    private function needsRestart(): bool
    {
        return (
            $this->restartsLeft > 0
            && (
                $this->worker->ending() !== null
                || $this->isStock
                && time() > ($this->cutAt + self::STOCK_LIFETIME_AFTER_CUT)
            )
        );
    }

    private function start(): void
    {
        $this->worker = new WorkerProcess($this->command, $this->environment, !$this->isStock);
    }
}
