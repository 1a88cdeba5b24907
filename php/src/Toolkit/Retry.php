<?php

declare(strict_types=1);

namespace Scheduler\Toolkit;

use Closure;
use Exception;
use Random\Randomizer;
use Scheduler;
use Scheduler\CancelledError;
use Scheduler\SchedulerInterface;
use Scheduler\TimeoutException;
use Throwable;
use ValueError;

/** Tries again after pauses that double. Each is drawn from its upper half, so that callers spread out. */
final class Retry
{
    /** @var Closure(Throwable): bool */
    private readonly Closure $when;

    /**
     * @param int $attempts In all, the first included.
     * @param float $delay The longest first pause.
     * @param null|callable(Throwable): bool $when Whether to try again. The default does for an Exception, not for an Error.
     */
    // @mago-expect lint:excessive-parameter-list -- they are passed by name
    public function __construct(
        private readonly int $attempts = 3,
        private readonly float $delay = 0.1,
        private readonly float $maxDelay = 10.0,
        ?callable $when = null,
        private readonly SchedulerInterface $scheduler = new Scheduler(),
        private readonly Randomizer $randomizer = new Randomizer(),
    ) {
        if ($attempts < 1) {
            throw new ValueError('$attempts must be greater than or equal to 1');
        }
        Deadline::check('delay', $delay);
        Deadline::check('maxDelay', $maxDelay);
        $this->when = $when === null ? static fn(Throwable $error): bool => $error instanceof Exception : $when(...);
    }

    /**
     * Throws the last error when the attempts are used up, or when the next pause would outlast the timeout.
     *
     * @template T
     * @param callable(): T $fn
     * @param ?float $timeout For all attempts and pauses together.
     * @param ?float $attemptTimeout For each attempt. One that is cut counts as failed.
     * @return T
     * @throws TimeoutException If a timeout cut the last attempt.
     */
    public function run(callable $fn, ?float $timeout = null, ?float $attemptTimeout = null): mixed
    {
        Deadline::check('attemptTimeout', $attemptTimeout);
        $deadline = new Deadline($this->scheduler, $timeout);
        [$longest, $left] = [$this->delay, $this->attempts];
        while (true) {
            try {
                return $deadline->run(fn(): mixed => (new Deadline($this->scheduler, $attemptTimeout))->run($fn));
            } catch (Throwable $error) {
                $longest = min($longest, $this->maxDelay);
                $pause = ($longest * $this->randomizer->getInt(500, 1000)) / 1000;
                $isOver = --$left === 0 || $pause >= $deadline->left();
                if ($isOver || $error instanceof CancelledError || !($this->when)($error)) {
                    throw $error;
                }
            }
            $this->scheduler->sleep($pause);
            $longest *= 2;
        }
    }
}
