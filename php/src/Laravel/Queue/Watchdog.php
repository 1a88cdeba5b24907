<?php

declare(strict_types=1);

namespace Scheduler\Laravel\Queue;

use Closure;
use Error;

/**
 * Finds a job that its timeout cannot end, because it does not wait. The alarm is put off whenever the loop turns, so
 * it rings only once that has stood still for a second.
 */
final class Watchdog
{
    /** How long the loop may turn while a job ignores its deadline, as it can in a shield. */
    private const PATIENCE = 10.0;

    /** Whether a job was stopped between two waits, which may have left anything half changed. */
    public bool $hasInterrupted = false;
    /** @var array<int, Attempt> */
    public array $attempts = [];
    /** @var array<int, float> When the loop first found each past its deadline. */
    private array $overdueSince = [];
    private float $earliest = INF;

    /** @param Closure(Attempt): never $kill */
    public function __construct(
        private readonly Closure $kill,
    ) {}

    public function start(): void
    {
        \extension_loaded('pcntl') && pcntl_signal(SIGALRM, $this->ring(...), true);
    }

    public function watch(Attempt $attempt): void
    {
        $this->attempts[spl_object_id($attempt)] = $attempt;
        if ($attempt->deadline < $this->earliest) {
            $this->setAlarm($attempt->deadline);
        }
    }

    public function forget(Attempt $attempt): void
    {
        unset($this->attempts[spl_object_id($attempt)], $this->overdueSince[spl_object_id($attempt)]);
    }

    /** Call this several times a second. */
    public function check(): void
    {
        [$now, $earliest] = [Attempt::now(), INF];
        foreach ($this->attempts as $id => $attempt) {
            $earliest = min($earliest, $attempt->deadline);
            if ($now >= $attempt->deadline && ($now - ($this->overdueSince[$id] ??= $now)) > self::PATIENCE) {
                ($this->kill)($attempt);
            }
        }
        $this->setAlarm($earliest);
    }

    /**
     * A job may compute within its own time while another's runs out. One that is past its own gets an error first,
     * because here nothing can wait for the transactions that other slots have open on the queue.
     */
    private function ring(): void
    {
        $attempt = Attempt::current();
        if ($attempt !== null && isset($this->attempts[spl_object_id($attempt)]) && $attempt->isOverdue()) {
            $this->hasInterrupted && ($this->kill)($attempt);
            $this->hasInterrupted = true;
            $this->setAlarm(0.0);
            throw new Error('The job was still computing after its timeout.');
        }
        $this->setAlarm($attempt->deadline ?? 0.0);
    }

    private function setAlarm(float $deadline): void
    {
        $this->earliest = $deadline;
        $seconds = $deadline === INF ? 0 : (int) ceil(max(0, $deadline - Attempt::now()) + 0.5);
        \extension_loaded('pcntl') && pcntl_alarm($seconds);
    }
}
