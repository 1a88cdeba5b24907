<?php

// A queue worker on a Redis Streams consumer group. Start one for each core, on as many machines as you like.
//
//     php examples/queue-worker.php
//     redis-cli XADD jobs '*' url http://127.0.0.1:8080/report      the body ends up in the hash jobs:results
//
// A job is acknowledged only once it is done, and its worker renews a lease meanwhile. If the worker dies, the
// lease runs out and another takes the job, so a job can run twice but is never lost. One that keeps failing moves
// to the stream jobs:failed. Ctrl-C or SIGTERM finishes the jobs in hand and ends the worker.
//
// Settings, from the environment: REDIS_HOST, REDIS_PORT, QUEUE, CONCURRENCY, LEASE_SECONDS. Needs phpredis.

declare(strict_types=1);

use Scheduler\Scope;

const GROUP = 'workers';

const JOB_SECONDS = 60.0;

const MAX_ATTEMPTS = 3;

// SIGINT and SIGTERM, whose constants need pcntl.
const STOP_SIGNALS = [2, 15];

function setting(string $name, string $default): string
{
    $value = getenv($name);

    return $value === false ? $default : $value;
}

/** @param array<string, string> $job */
function perform(array $job): string
{
    $url = $job['url'] ?? '';
    if (preg_match('~^https?://~', $url) !== 1) {
        throw new InvalidArgumentException('The job has no HTTP url');
    }

    $body = @file_get_contents($url);

    return $body === false ? throw new RuntimeException(error_get_last()['message'] ?? 'No reply') : $body;
}

/** Takes one job at a time, on a connection of its own, since a blocking read occupies it. */
final class Consumer
{
    private readonly Redis $redis;
    private readonly string $name;

    public function __construct(
        private readonly Scheduler $scheduler,
        private readonly string $queue,
        private readonly int $leaseMs,
    ) {
        $this->name = bin2hex(random_bytes(8));
        $this->redis = new Redis();
        $this->redis->connect(setting('REDIS_HOST', '127.0.0.1'), (int) setting('REDIS_PORT', '6379'));
        // Fails harmlessly if the group exists.
        $this->redis->xGroup('CREATE', $queue, GROUP, '0', true);
    }

    public function handleNext(): void
    {
        /** @var list<array{string, string, int, int}> $expired Id, consumer, idle time and attempts. */
        $expired = self::checked($this->redis->rawCommand(
            'XPENDING',
            $this->queue,
            GROUP,
            'IDLE',
            $this->leaseMs,
            '-',
            '+',
            1,
        ));
        [$expiredId, , , $attempts] = $expired[0] ?? [null, '', 0, 0];

        // Of the consumers that race for an expired job, XCLAIM lets one win.
        /** @var array<string, array<string, string>> $jobs */
        $jobs = $expiredId === null
            ? self::checked($this->redis->xReadGroup(GROUP, $this->name, [$this->queue => '>'], 1, 500))[$this->queue]
            ?? []
            : self::checked($this->redis->xClaim($this->queue, GROUP, $this->name, $this->leaseMs, [$expiredId], []));

        foreach ($jobs as $id => $job) {
            if ($attempts < MAX_ATTEMPTS) {
                $this->attempt($id, $job);
            } else {
                self::checked($this->redis->xAdd("{$this->queue}:failed", '*', $job));
                $this->redis->xAck($this->queue, GROUP, [$id]);
            }
        }
    }

    /** @param array<string, string> $job */
    private function attempt(string $id, array $job): void
    {
        try {
            $result = $this->scheduler->scope(function (Scope $lease) use ($id, $job): string {
                $lease->spawn(fn() => $this->renewLease($id));
                $result = $this->scheduler->timeout(JOB_SECONDS, static fn(): string => perform($job));
                $lease->cancel();

                return $result;
            });
        } catch (Exception $error) {
            // Left unacknowledged, it is tried again when its lease runs out.
            error_log("Job {$id} failed: " . trim($error->getMessage()));

            return;
        }

        self::checked($this->redis->hSet("{$this->queue}:results", $id, $result));
        $this->redis->xAck($this->queue, GROUP, [$id]);
    }

    private function renewLease(string $id): never
    {
        while (true) {
            $this->scheduler->sleep($this->leaseMs / 3000);
            // Cancelling a call in mid-reply would close the connection.
            $this->scheduler->shield(fn(): mixed => $this->redis->xClaim(
                $this->queue,
                GROUP,
                $this->name,
                0,
                [$id],
                ['JUSTID'],
            ));
        }
    }

    /**
     * phpredis returns false for an error reply, and itself inside MULTI.
     *
     * @template T
     * @param T|Redis|false $reply
     * @return T
     */
    private static function checked(mixed $reply): mixed
    {
        return $reply === false || $reply instanceof Redis
            ? throw new RuntimeException('Redis refused a command')
            : $reply;
    }
}

$scheduler = new Scheduler();

// A consumer that fails, as when Redis goes away, takes the worker down for its supervisor to restart.
$scheduler->scope(static function (Scope $scope) use ($scheduler): void {
    $stop = $scope->spawn(static fn(): int => $scheduler->waitSignal(...STOP_SIGNALS));
    for ($count = (int) setting('CONCURRENCY', '16'); $count > 0; $count--) {
        $scope->spawn(static function () use ($scheduler, $stop): void {
            $consumer = new Consumer($scheduler, setting('QUEUE', 'jobs'), 1000 * (int) setting('LEASE_SECONDS', '30'));
            while (!$stop->isDone()) {
                $consumer->handleNext();
            }
        });
    }

    $stop->await();
    echo "Finishing the jobs in hand\n";
});
