<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use Closure;
use Illuminate\Cache\CacheManager;
use Illuminate\Queue\QueueManager;
use Scheduler\CancelledError;
use Scheduler\Rules\Call;

/**
 * The failover drivers would take a cancellation for a fault of one driver, and repeat the call on the next. So their
 * loop gets this in place of each driver, which returns itself for a cancellation, as if the call had succeeded.
 */
final class Failover
{
    private CancelledError $cancellation;

    /** @param Closure(string, array<array-key, mixed>): mixed $forward */
    private function __construct(
        private readonly Closure $forward,
    ) {}

    public static function cache(Call $call): mixed
    {
        return self::attempt($call, 'cache', 'store', static fn(Closure $get) => new class($get) extends CacheManager {
            public function __construct(
                private readonly Closure $get,
            ) {}

            public function store($name = null): object
            {
                return ($this->get)($name);
            }
        });
    }

    public static function queue(Call $call): mixed
    {
        return self::attempt($call, 'manager', 'connection', static fn(Closure $get) => new class($get) extends
            QueueManager {
            public function __construct(
                private readonly Closure $get,
            ) {}

            public function connection($name = null): object
            {
                return ($this->get)($name);
            }
        });
    }

    /** @param array<array-key, mixed> $arguments */
    public function __call(string $method, array $arguments): mixed
    {
        try {
            return ($this->forward)($method, $arguments);
        } catch (CancelledError $cancellation) {
            $this->cancellation = $cancellation;
            return $this;
        }
    }

    /** @param Closure(Closure(string): self): object $standIn Makes a manager that gets its drivers from the closure. */
    private static function attempt(Call $call, string $property, string $getter, Closure $standIn): mixed
    {
        $manager = $call->get($property);
        $get = static fn(string $name): self => new self(static fn(
            string $method,
            array $arguments,
        ): mixed => self::withManager($call, $property, $manager, static fn(): mixed => $manager
            ->{$getter}($name)
            ->{$method}(...$arguments)));
        $result = self::withManager($call, $property, $standIn($get), $call->proceed(...));
        return $result instanceof self ? throw $result->cancellation : $result;
    }

    private static function withManager(Call $call, string $property, object $manager, Closure $work): mixed
    {
        $outer = $call->get($property);
        $call->set($property, $manager);
        try {
            return $work();
        } finally {
            $call->set($property, $outer);
        }
    }
}
