<?php

declare(strict_types=1);

use Scheduler\Deferred;

/** One way to make a transaction. Each step is SQL, or a function of the connection. */
final class Transactions
{
    /** @param Closure(): SqlClient $connect */
    public function __construct(
        private readonly Closure $connect,
        private readonly Closure|string $begin = 'BEGIN',
        private readonly Closure|string $commit = 'COMMIT',
        private readonly Closure|string $rollBack = 'ROLLBACK',
    ) {}

    /** @return array<string, array{string, string}> For each situation, what should come of it and what did. */
    public function outcomes(): array
    {
        $rolledBack = '{rows: ["outsider"], logged: true}';

        return [
            'commit' => ['{rows: ["first", "second", "outsider"], logged: false}', $this->interleave($this->commit)],
            'rollback' => ['{rows: ["outsider"], logged: false}', $this->interleave($this->rollBack)],
            'return' => [$rolledBack, $this->interleave(static fn() => null)],
            'throw' => [$rolledBack, $this->interleave(static fn() => throw new Failure('midway'))],
            'cancel' => [
                $rolledBack,
                $this->interleave(static function (): void {
                    Scheduler\Task::current()->cancel();
                    Scheduler::current()->sleep(INF);
                }),
            ],
            'cycle' => ['throws DeadlockError', $this->cycle()],
        ];
    }

    /** An outsider inserts while the owner of a transaction is waiting. The owner then ends in the given way. */
    private function interleave(Closure|string $ending): string
    {
        $client = ($this->connect)();
        $table = $client->newTable();
        $scheduler = new Scheduler();
        $begun = new Deferred();
        $owner = function () use ($scheduler, $client, $table, $begun, $ending): void {
            self::step($client, $this->begin);
            $client->insert($table, 'first');
            $begun->resolve();
            $scheduler->sleep(0.005);
            $client->insert($table, 'second');
            self::step($client, $ending);
        };
        $outsider = static function () use ($client, $table, $begun): void {
            $begun->await();
            $client->insert($table, 'outsider');
        };
        $log = logOf(static fn() => $scheduler->settle([$owner, $outsider], PATIENCE));

        // Another connection sees only what was committed.
        return describe([
            'rows' => ($this->connect)()->names($table),
            'logged' => str_contains($log, 'fiber_scheduler: '),
        ]);
    }

    /** Two tasks each hold one connection and want the other's. */
    private function cycle(): string
    {
        $clients = [($this->connect)(), ($this->connect)()];
        $begun = [new Deferred(), new Deferred()];
        $task = fn(int $own, int $other) => function () use ($clients, $begun, $own, $other): void {
            self::step($clients[$own], $this->begin);
            try {
                $clients[$own]->run('SELECT 1');
                $begun[$own]->resolve();
                $begun[$other]->await();
                $clients[$other]->run('SELECT 1');
            } finally {
                self::step($clients[$own], $this->rollBack);
            }
        };

        // The deadline is a pending timer, so only a look at the turns can find this deadlock.
        return outcome(static fn() => (new Scheduler())->all([$task(0, 1), $task(1, 0)], PATIENCE));
    }

    private static function step(SqlClient $client, Closure|string $step): void
    {
        is_string($step) ? $client->run($step) : $step($client->link);
    }
}

/** @param array<string, Transactions> $styles */
function showTransactions(array $styles): void
{
    foreach ($styles as $name => $style) {
        echo "{$name}:";
        foreach ($style->outcomes() as $situation => [$expected, $actual]) {
            echo " {$situation}", $actual === $expected ? '' : " FAILED ({$actual})";
        }
        echo "\n";
    }
}

/**
 * Eight tasks insert on one connection, and each asks for its row's id right away.
 *
 * @param Closure(mixed): (int|string) $lastId
 */
function showInsertIds(string $label, SqlClient $client, Closure $lastId): void
{
    $table = $client->newTable();
    $insert = static fn(string $name) => static function () use ($client, $table, $lastId, $name): array {
        $client->insert($table, $name);

        return $client->column("SELECT name FROM {$table} WHERE id = {$lastId($client->link)}");
    };
    show($label, implode('', array_merge(...(new Scheduler())->all(array_map($insert, range('a', 'h')), PATIENCE))));
}
