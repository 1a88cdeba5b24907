<?php

declare(strict_types=1);

/**
 * A framework's application with a queue, for QueueRunner and the benchmark. tests/FRAMEWORK/queue.php returns one.
 *
 * Its handler is described at QueueJob. Its workers find the servers by TEST_REDIS_PORT and TEST_MYSQL_PORT when they
 * start, because the runner may put a proxy there. What it sets with putenv() reaches them.
 */
interface QueueApplication
{
    /** How often a job is tried in all, with no delay in between. */
    public const TRIES = 5;

    /** Why it cannot run here, if it cannot. */
    public function obstacle(): ?string;

    /**
     * Empties the queue, the failure store and the rows.
     *
     * @param 'redis'|'database' $transport
     * @param int $redeliverAfter Seconds until a job that a dead worker had taken is delivered again.
     */
    public function reset(string $transport, int $redeliverAfter): void;

    /** @param list<array<string, int>> $plans One job for each. */
    public function dispatch(array $plans): void;

    /**
     * @param ?int $concurrency Null for the framework's own worker.
     * @return list<string> A script and its arguments. The worker polls at least ten times a second, until SIGTERM.
     */
    public function command(?int $concurrency): array;

    /** How many jobs are queued, delayed or taken. */
    public function waiting(): int;

    /** @return list<int> The id of each job in the failure store. */
    public function failed(): array;

    /** @return list<string> The rows that jobs have committed. */
    public function rows(): array;
}
