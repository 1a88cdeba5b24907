<?php

declare(strict_types=1);

namespace Scheduler\Laravel\Queue;

use Closure;
use Illuminate\Queue\RedisQueue;
use WeakMap;

/** Waits out Redis's block_for a second at a time. A slot cannot be cut in that wait, which may just be taking a job. */
final class LongPoll
{
    private const STEP = 1;

    /**
     * @param Closure(): mixed $pop
     * @param Closure(): bool $shouldGoOn
     */
    public static function take(object $queue, Closure $pop, Closure $shouldGoOn): mixed
    {
        $seconds = $queue instanceof RedisQueue ? self::shorten($queue) : null;
        if ($seconds === null) {
            return $pop();
        }
        $end = Attempt::now() + $seconds;
        do {
            [$start, $job, $now] = [Attempt::now(), $pop(), Attempt::now()];
            // A paused queue is not waited for.
            $hasWaited = ($now - $start) > (self::STEP / 2);
        } while ($job === null && $hasWaited && $now < $end && $shouldGoOn());
        return $job;
    }

    /** @return ?float The configured wait, if it is longer than a step. */
    private static function shorten(RedisQueue $queue): ?float
    {
        static $configured = new WeakMap();
        $seconds = ($configured[$queue] ??= [(fn(): mixed => $this->blockFor)->call($queue)])[0];
        if ($seconds === null || $seconds > 0 && $seconds <= self::STEP) {
            return null;
        }
        (fn(int $step): int => $this->blockFor = $step)->call($queue, self::STEP);
        return $seconds > 0 ? (float) $seconds : INF;
    }
}
