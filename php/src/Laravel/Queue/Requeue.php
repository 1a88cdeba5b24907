<?php

declare(strict_types=1);

namespace Scheduler\Laravel\Queue;

use Illuminate\Contracts\Queue\Job;
use Illuminate\Queue\Jobs\DatabaseJob;
use Illuminate\Queue\Jobs\DatabaseJobRecord;
use Illuminate\Queue\Jobs\RedisJob;

/** Puts a job back as if it had never been taken. Other drivers than these two count the attempt. */
final class Requeue
{
    private const REDIS_SCRIPT = <<<'LUA'
        if redis.call('zrem', KEYS[2], ARGV[1]) == 1 then
            redis.call('lpush', KEYS[1], ARGV[2])
            redis.call('rpush', KEYS[3], 1)
        end
        LUA;

    public static function job(Job $job): void
    {
        match (true) {
            $job instanceof RedisJob => self::toRedis($job),
            $job instanceof DatabaseJob => self::toDatabase($job),
            default => $job->release(),
        };
    }

    private static function toRedis(RedisJob $job): void
    {
        $queue = $job->getRedisQueue();
        $key = method_exists($queue, 'getQueueRedisKey')
            ? (fn(): string => $this->getQueueRedisKey($job->getQueue()))->call($queue)
            : $queue->getQueue($job->getQueue());
        $keys = [$key, "{$key}:reserved", "{$key}:notify"];
        $queue->getConnection()->eval(self::REDIS_SCRIPT, 3, ...$keys, ...[$job->getReservedJob(), $job->getRawBody()]);
    }

    private static function toDatabase(DatabaseJob $job): void
    {
        $record = ['id' => $job->getJobId(), 'payload' => $job->getRawBody(), 'attempts' => $job->attempts() - 1];
        $untried = clone $job;
        (fn() => $this->job = new DatabaseJobRecord((object) $record))->call($untried);
        $untried->release();
    }
}
