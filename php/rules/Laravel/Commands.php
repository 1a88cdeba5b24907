<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use Scheduler\Rules\Call;

/** An Artisan command keeps its input and output, so tasks take turns. One that could not wait runs a copy. */
final class Commands
{
    /** @var array<int, true> */
    private static array $running = [];

    public static function run(Call $call): mixed
    {
        $id = spl_object_id($call->object);
        return Flight::alone("{$id} runs", static function () use ($call, $id): mixed {
            if (isset(self::$running[$id])) {
                return (clone $call->object)->run(...$call->arguments);
            }
            self::$running[$id] = true;
            try {
                return $call->proceed();
            } finally {
                unset(self::$running[$id]);
            }
        });
    }
}
