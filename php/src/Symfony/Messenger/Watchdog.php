<?php

declare(strict_types=1);

namespace Scheduler\Symfony\Messenger;

use Closure;
use Scheduler;
use Scheduler\Internal\Standing;
use Scheduler\TaskLocal;
use Throwable;

/**
 * @internal Keeps the timeout and the keepalives while a handler holds the loop.
 *
 * A task keeps putting the alarm off, so it goes off only then.
 */
final class Watchdog
{
    public ?Sources $sources = null;

    /** @var TaskLocal<?Jobs> */
    private readonly TaskLocal $jobs;

    /** Another container's, because the intake may be in the middle of a call. */
    private ?SlotServices $spare = null;
    private float $keepaliveAt = 0.0;
    private bool $hasThrown = false;

    /** @param Closure(Throwable): void $stop Stops the whole worker. */
    public function __construct(
        private readonly MainServices $services,
        private readonly Invocation $invocation,
        private readonly Scheduler $scheduler,
        private readonly Closure $stop,
    ) {
        $this->jobs = new TaskLocal();
    }

    /** Says whose jobs the running task and its children run. */
    public function follow(Jobs $jobs): void
    {
        $this->jobs->set($jobs);
    }

    public function watch(Closure $work): void
    {
        $hasDuty = is_finite($this->invocation->timeout) || $this->invocation->keepalive !== null;
        if (!$hasDuty || !\function_exists('pcntl_alarm')) {
            $work();
            return;
        }
        if ($this->invocation->keepalive !== null) {
            $this->spare = $this->services->bootAnother()->getContainer()->get(SlotServices::class);
        }
        [$handler, $wasAsync] = [pcntl_signal_get_handler(\SIGALRM), pcntl_async_signals(true)];
        // Unless told to, PHP restarts no system call after this signal.
        pcntl_signal(\SIGALRM, $this->bark(...), true);
        $heartbeat = (new Scheduler(background: true))->spawn($this->beat(...), name: 'watchdog');
        try {
            $work();
        } finally {
            $heartbeat->cancel();
            pcntl_alarm(0);
            pcntl_signal(\SIGALRM, $handler);
            pcntl_async_signals($wasAsync);
        }
    }

    private function beat(): never
    {
        Standing::enterRealm();
        while (true) {
            pcntl_alarm(1);
            $this->hasThrown = false;
            $this->scheduler->sleep(0.25);
        }
    }

    private function bark(): void
    {
        $this->keepAlive();
        pcntl_alarm(1);
        $failure = $this->jobs->get()?->overdueBy($this->services->grace);
        if ($failure === null) {
            return;
        }
        if ($this->hasThrown) {
            $this->invocation->warn("{$failure->getMessage()} Its handler does not stop, so the worker ends.");
            exit(1);
        }
        // Ended here, it uses up an attempt. That may leave anything half done, so the process ends too.
        $this->hasThrown = true;
        ($this->stop)($failure);
        throw $failure;
    }

    private function keepAlive(): void
    {
        if ($this->spare === null || $this->scheduler->now() < $this->keepaliveAt) {
            return;
        }
        $this->keepaliveAt = $this->scheduler->now() + $this->invocation->keepalive - 0.5;
        $this->sources?->keepAlive(function (string $transport): Source {
            $source = new Source($transport, $this->spare->receivers->get($transport));
            $source->giveUpOnLocks();
            return $source;
        });
    }
}
