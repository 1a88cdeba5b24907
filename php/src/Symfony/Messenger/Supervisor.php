<?php

declare(strict_types=1);

namespace Scheduler\Symfony\Messenger;

use Closure;
use Scheduler;
use Scheduler\CancelledError;
use Scheduler\Deferred;
use Scheduler\Internal\Standing;
use Scheduler\Task;
use Scheduler\TimeoutException;
use Symfony\Component\Console\Output\NullOutput;
use Symfony\Component\Console\Output\OutputInterface;
use Throwable;

/** @internal Starts the slots and the intake, replaces slots that end, and stops them all. */
final class Supervisor
{
    /** Seconds between a slot's death and its replacement. */
    private const PAUSE = 1.0;

    /** Seconds after the drain deadline for clean-up, and for putting messages back. */
    private const CLEAN_UP = 5.0;

    private readonly Scheduler $scheduler;
    private readonly Watchdog $watchdog;
    private readonly Deferred $stopping;
    private ?Intake $intake = null;
    private ?Task $intakeTask = null;
    private ?Throwable $error = null;
    private ?int $signal = null;
    private int $failures = 0;

    /** @var array<int, Slot> */
    private array $slots = [];

    /** @var list<Task> Each runs one slot after another. */
    private array $keepers = [];

    public function __construct(
        private readonly MainServices $services,
        private readonly Invocation $invocation,
    ) {
        $this->scheduler = new Scheduler(background: true);
        $this->stopping = new Deferred();
        $this->watchdog = new Watchdog($services, $invocation, $this->scheduler, $this->stop(...));
    }

    public function run(): int
    {
        if (!filter_var(\ini_get('fiber_scheduler.hooks'), \FILTER_VALIDATE_BOOL)) {
            $this->invocation->warn('fiber_scheduler.hooks is off, so every call blocks: one handler runs at a time.');
        }
        // The others start once this one has found the arguments to be right.
        $this->keep(1, $this->invocation->output);
        $this->spawn('supervisor', $this->supervise(...));
        $this->watchdog->watch($this->scheduler->run(...));
        return $this->error === null ? 0 : throw $this->error;
    }

    /** @param list<string> $transports */
    public function intake(array $transports): Intake
    {
        if ($this->intake === null) {
            $sources = new Sources($this->services, $this->invocation, $this->scheduler, $transports);
            $this->intake = new Intake(
                $sources,
                $this->services,
                $this->invocation,
                $this->scheduler,
                $this->stop(...),
            );
            $this->watchdog->sources = $sources;
            $this->intakeTask = $this->spawn('intake', $this->intake->run(...));
            for ($number = 2; $number <= $this->invocation->concurrency; $number++) {
                $this->keep($number, new NullOutput());
            }
        }
        if ($this->isStopping()) {
            $this->intake->close();
        }
        return $this->intake;
    }

    public function handleSignal(int $signal): void
    {
        $this->signal ??= $signal;
        $this->stop();
    }

    public function countFailure(): void
    {
        if (++$this->failures >= $this->invocation->limit('failure-limit')) {
            $this->stop();
        }
    }

    /** Takes no more messages. The first error is thrown when those in hand are done. */
    public function stop(?Throwable $error = null): void
    {
        if ($error !== null && $this->error !== null) {
            $this->log('The stopping worker met another error: {error}', $error);
        }
        $this->error ??= $error;
        $this->intake?->close();
        if (!$this->isStopping()) {
            $this->stopping->resolve();
        }
    }

    public function isStopping(): bool
    {
        return $this->stopping->isDone();
    }

    private function keep(int $number, OutputInterface $banner): void
    {
        $this->keepers[] = $this->spawn("keeper of slot {$number}", function () use ($number, $banner): void {
            for (; !$this->isStopping(); $banner = new NullOutput()) {
                $this->runSlot($number, $banner);
                // A container is full of cycles, and this one's connections are still open.
                $this->isStopping() || gc_collect_cycles();
            }
        });
    }

    private function runSlot(int $number, OutputInterface $banner): void
    {
        $scheduler = new Scheduler(grace: $this->services->grace);
        $slot = $this->slots[$number] = new Slot($this, $this->services, $this->invocation, $scheduler);
        try {
            $scheduler->spawn(function () use ($slot, $banner): void {
                Standing::enterRealm();
                $this->watchdog->follow($slot->jobs);
                $slot->run($banner);
            }, name: "slot {$number}")->await();
        } catch (Throwable $error) {
            if ($error instanceof CancelledError && $this->isStopping()) {
                return;
            }
            if (!$slot->hasStarted()) {
                $this->stop($error);
                return;
            }
            $this->log("Slot {$number} died, and is replaced: {error}", $error);
            self::await($this->stopping, self::PAUSE);
        } finally {
            unset($this->slots[$number]);
        }
    }

    private function supervise(): void
    {
        self::await($this->stopping, $this->invocation->limit('time-limit'));
        $this->stop();
        if ($this->signal !== null) {
            $this->services->logger?->info('Received signal {signal}.', ['signal' => $this->signal]);
        }
        $drain = $this->spawn('drain', function (): void {
            for ($i = 0; $i < \count($this->keepers); $i++) {
                $this->keepers[$i]->await();
            }
            $this->intake?->finish();
            $this->intakeTask?->await();
        });
        if (self::await($drain, $this->invocation->drain)) {
            return;
        }
        $this->services->logger?->warning('The drain deadline has passed. The messages in hand are put back.');
        foreach ($this->slots as $slot) {
            $slot->cut();
        }
        if (!self::await($drain, self::CLEAN_UP)) {
            array_map(static fn(Task $task) => $task->cancel(), $this->scheduler->tasks());
        }
    }

    /** It has nothing of its spawner's, as a process would. */
    private function spawn(string $name, Closure $work): Task
    {
        return $this->scheduler->spawn(
            static function () use ($work): void {
                Standing::enterRealm();
                $work();
            },
            $this->stop(...),
            $name,
        );
    }

    private function log(string $message, Throwable $error): void
    {
        $this->services->logger?->error($message, ['error' => $error->getMessage(), 'exception' => $error]);
    }

    /** @return bool Whether it was done in time. */
    private static function await(Deferred|Task $outcome, float $seconds): bool
    {
        try {
            $outcome->await(is_finite($seconds) ? $seconds : null);
            return true;
        } catch (TimeoutException) {
            return false;
        }
    }
}
