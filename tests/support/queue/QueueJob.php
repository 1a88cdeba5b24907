<?php

declare(strict_types=1);

/**
 * One attempt at a job, which it notes in the file QUEUE_LEDGER. A QueueApplication's handler does this:
 *
 *     $job = new QueueJob($plan);
 *     put $job->id in a service that is reset between jobs
 *     if ($job->onlyWaits), call $job->work() and return
 *     in a transaction:
 *         write the row "ID began"
 *         dispatch each of $job->followUps(), to be sent only if this job succeeds
 *         $job->work()
 *         write the row "ID saw" and what the service holds now, as in "7 saw 7"
 */
final class QueueJob
{
    public const FAILS_ONCE = 1;
    public const FAILS_ALWAYS = 2;
    private const FOLLOW_UP = 1_000_000;

    public readonly int $id;
    public readonly bool $onlyWaits;

    /** @param array{id: int, milliseconds: int, fails?: int, follows?: int, onlyWaits?: int} $plan */
    public function __construct(
        private readonly array $plan,
    ) {
        $this->id = $plan['id'];
        $this->onlyWaits = (bool) ($plan['onlyWaits'] ?? false);
        $this->note('began');
    }

    /** @return list<array<string, int>> */
    public static function followUpsOf(array $plan): array
    {
        return $plan['follows'] ?? false ? [['id' => $plan['id'] + self::FOLLOW_UP, 'milliseconds' => 1]] : [];
    }

    /** @return list<array<string, int>> */
    public function followUps(): array
    {
        return self::followUpsOf($this->plan);
    }

    public function work(): void
    {
        usleep($this->plan['milliseconds'] * 1000);
        $this->note('ended');
        $fails = $this->plan['fails'] ?? 0;
        $marker = getenv('QUEUE_LEDGER') . ".{$this->id}";
        if ($fails === self::FAILS_ALWAYS || $fails === self::FAILS_ONCE && !file_exists($marker) && touch($marker)) {
            throw new DomainException("Job {$this->id} fails as planned");
        }
    }

    private function note(string $event): void
    {
        file_put_contents(getenv('QUEUE_LEDGER'), "{$event} {$this->id} " . hrtime(true) . "\n", FILE_APPEND);
    }
}
