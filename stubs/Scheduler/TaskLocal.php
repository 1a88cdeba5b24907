<?php

declare(strict_types=1);

namespace Scheduler;

/**
 * A value per task. A child starts with its spawner's.
 *
 * @template T
 */
final class TaskLocal
{
    /** @param T $default */
    public function __construct(mixed $default = null) {}

    /** @return T */
    public function get(): mixed {}

    /** @param T $value Seen by this task and by those it spawns afterwards. */
    public function set(mixed $value): void {}
}
