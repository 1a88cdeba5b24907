<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use Redis;
use Scheduler\Rules\Call;
use Scheduler\Rules\Members;
use Scheduler\Task;
use WeakMap;

/** The rate limiter turns the client's serializer off around its commands. A task gets a second client instead. */
final class PlainRedis
{
    /** @var ?WeakMap<object, object> */
    private static ?WeakMap $twins = null;

    public static function during(Call $call): mixed
    {
        $connection = $call->object;
        $connector = $call->get('connector');
        if (
            Task::current() === null
            || $connector === null
            || !$connection->serialized() && !$connection->compressed()
        ) {
            return $call->proceed();
        }
        self::$twins ??= new WeakMap();
        $id = spl_object_id($connection);
        $twin = Flight::alone(
            "{$id} connects plainly",
            static fn(): object => self::$twins[$connection] ??= self::twin($connection, $connector),
        );
        Own::$plainRedis[$id] = $twin;
        try {
            return $call->argument(0)();
        } finally {
            unset(Own::$plainRedis[$id]);
        }
    }

    public static function forward(Call $call, string $method): mixed
    {
        $twin = Own::$plainRedis[spl_object_id($call->object)] ?? null;
        return $twin === null ? $call->proceed() : $twin->{$method}(...$call->arguments);
    }

    private static function twin(object $connection, callable $connector): object
    {
        $connect = static function () use ($connector): object {
            $client = $connector();
            $client->setOption(Redis::OPT_SERIALIZER, Redis::SERIALIZER_NONE);
            $client->setOption(Redis::OPT_COMPRESSION, Redis::COMPRESSION_NONE);
            return $client;
        };
        $twin = clone $connection;
        Members::set($twin, 'connector', $connect);
        Members::set($twin, 'client', $connect());
        return $twin;
    }
}
