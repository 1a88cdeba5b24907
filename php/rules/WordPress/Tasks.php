<?php

declare(strict_types=1);

namespace Scheduler\Rules\WordPress;

use Closure;
use Scheduler\CancelledError;
use Scheduler\Isolation;
use Scheduler\Rules\Spawner;
use Scheduler\TimeoutException;
use Throwable;
use WP_Query;

/** What happens as each task starts and ends. */
final class Tasks
{
    /** The running task's number, which grows with each that starts. It is 0 outside tasks. */
    public static int $current = 0;
    public static int $started = 0;

    public static function start(): void
    {
        Isolation::properties(self::class, 'current');
        Isolation::properties(Transaction::class, 'current');
        Isolation::properties(Subject::class, 'own');
        Isolation::properties(Hooks::class, 'selected', 'repeated');
        Spawner::around(static function (callable $task, Spawner $spawner): Closure {
            self::isolateNewObjects();
            return static fn(): mixed => self::run($task, $spawner);
        });
    }

    /** An object in an isolated global is out of other tasks' reach until its task spawns. */
    private static function isolateNewObjects(): void
    {
        Hooks::isolateNew();
        foreach ([$GLOBALS['wp_query'] ?? null, $GLOBALS['wp_the_query'] ?? null] as $query) {
            if ($query instanceof WP_Query) {
                Isolation::properties($query, 'post', 'current_post', 'in_the_loop', 'comment', 'current_comment');
                if (property_exists($query, 'before_loop')) {
                    Isolation::properties($query, 'before_loop');
                }
            }
        }
    }

    /** @param callable(): mixed $task */
    private static function run(callable $task, Spawner $spawner): mixed
    {
        self::$current = ++self::$started;
        Hooks::isolateNew();
        $additions = new Additions();
        try {
            $result = $task();
        } catch (CancelledError|TimeoutException $stop) {
            // WordPress has no `finally`, so what is left may be a filter that was meant for one call.
            throw $stop;
        } catch (Throwable $error) {
            $additions->handTo($spawner);
            throw $error;
        }
        $additions->handTo($spawner);
        return $result;
    }
}
