<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use Closure;
use Error;
use Scheduler\CancelledError;
use Scheduler\Deferred;

/**
 * Work that serial code does once, such as building a singleton. A second task waits, and then finds the result.
 *
 * Unlike a lock, it lets that task do the work again where waiting could never end.
 */
final class Flight
{
    /** @var array<string, self> */
    public static array $running = [];
    private static ?Deferred $news = null;

    /** @var array<int, ?Level> The transaction that it was in, on each connection that it has used. */
    private array $connections = [];
    private ?self $waitsFor = null;

    public static function alone(string $key, Closure $work): mixed
    {
        while (isset(self::$running[$key])) {
            if (!self::$running[$key]->await()) {
                return $work();
            }
        }
        self::$running[$key] = Own::$flights[$key] = new self();
        try {
            return $work();
        } finally {
            unset(self::$running[$key], Own::$flights[$key]);
            self::announce();
        }
    }

    /** The running task is about to use a database, where it may have to wait for another's transaction. */
    public static function noteUseOf(int $connection): void
    {
        foreach (Own::$flights as $flight) {
            $flight->connections[$connection] = Own::$transactions[$connection] ?? null;
        }
        self::announce();
    }

    private static function announce(): void
    {
        [$news, self::$news] = [self::$news, null];
        $news?->resolve();
    }

    private function isKeptOut(): bool
    {
        foreach (array_intersect_key(Own::$transactions, $this->connections) as $connection => $level) {
            if (!$level->encloses($this->connections[$connection])) {
                return true;
            }
        }
        return false;
    }

    /** Waits for news, or returns false if this flight may be waiting for the running task. */
    private function await(): bool
    {
        for ($flight = $this; $flight !== null; $flight = $flight->waitsFor) {
            if (\in_array($flight, Own::$flights, true) || $flight->isKeptOut()) {
                return false;
            }
        }
        foreach (Own::$flights as $own) {
            $own->waitsFor = $this;
        }
        try {
            (self::$news ??= new Deferred())->await();
            return true;
        } catch (Error $error) {
            // Any other says that the code cannot park here.
            return $error instanceof CancelledError ? throw $error : false;
        } finally {
            foreach (Own::$flights as $own) {
                $own->waitsFor = null;
            }
        }
    }
}
