<?php

declare(strict_types=1);

namespace Scheduler\Laravel\Queue;

use Closure;

/** Laravel asks the cache about restarts and pauses for every job. Slots that ask at the same moment share an answer. */
final class Readings
{
    private const MOMENT = 0.01;

    /** @var array<string, array{?Slot, float, mixed}> Who got each answer, and when. */
    private array $latest = [];

    public function get(string $question, ?Slot $slot, Closure $read): mixed
    {
        [$reader, $time, $answer] = $this->latest[$question] ?? [$slot, 0.0, null];
        if ($reader === $slot || (Attempt::now() - $time) > self::MOMENT) {
            $answer = $read();
            $this->latest[$question] = [$slot, Attempt::now(), $answer];
        }
        return $answer;
    }
}
