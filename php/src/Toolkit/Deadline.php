<?php

declare(strict_types=1);

namespace Scheduler\Toolkit;

use Scheduler\SchedulerInterface;
use Scheduler\TimeoutException;
use ValueError;

/** @internal One point in time, for several calls to share. */
final class Deadline
{
    private readonly float $end;

    public function __construct(
        private readonly SchedulerInterface $scheduler,
        private readonly ?float $seconds,
    ) {
        self::check('timeout', $seconds);
        $this->end = $scheduler->now() + ($seconds ?? INF);
    }

    public static function check(string $name, ?float $seconds): void
    {
        if ($seconds !== null && ($seconds < 0 || is_nan($seconds))) {
            throw new ValueError("\${$name} must be a number greater than or equal to 0");
        }
    }

    public function left(): float
    {
        return $this->end - $this->scheduler->now();
    }

    /**
     * @template T
     * @param callable(): T $fn It does not start once the deadline has passed.
     * @return T
     */
    public function run(callable $fn): mixed
    {
        if ($this->seconds === null) {
            return $fn();
        }
        $left = $this->left();
        $interrupted = null;
        try {
            if ($left > 0) {
                return $this->scheduler->timeout($left, $fn);
            }
        } catch (TimeoutException $error) {
            // One of $fn's own comes earlier.
            $interrupted = $this->left() > 1e-9 ? throw $error : $error->getPrevious();
        }
        throw new TimeoutException("Timed out after {$this->seconds} s", previous: $interrupted);
    }
}
