<?php

// How tasks share one SQL connection, for each extension to be put through.

declare(strict_types=1);

use Scheduler\Pool;

/** @param Closure(): SqlClient $connect */
function showSharing(string $name, Closure $connect): void
{
    $situations = [
        'fair' => [takesFairTurns(...), '"abcabcabc"'],
        'freed' => [freesStatementWhileBusy(...), '[["holder"], ["next"]]'],
        'dropped' => [dropsConnectionWhileBusy(...), '["holder"]'],
        'top-level' => [queriesAtTopLevelWhileBusy(...), '[true, ["holder"]]'],
        'handler' => [queriesInOutputHandlerWhileBusy(...), '["throws Error", ["holder"]]'],
        'child' => [awaitsChildInsideTransaction(...), '[["1"]]'],
        'pool' => [borrowsFromPool(...), '{served: 4, failed: 3, cancelled: 3, afterwards: [["1"], ["1"]]}'],
    ];
    echo "{$name}:";
    foreach ($situations as $title => [$situation, $expected]) {
        echo " {$title}";
        $actual = outcome(static fn() => $situation(new Scheduler(), $connect));
        echo $actual === $expected ? '' : " FAILED ({$actual})";
    }
    echo "\n";
}

/** Parks a task in a query. The returned function lets it finish, and gives its result. */
function keepBusy(Scheduler $scheduler, SqlClient $client): Closure
{
    $latch = $client->latch();
    $holder = $scheduler->spawn(static fn(): array => $client->column($latch->query("'holder'")));
    runUntilHeld($scheduler, $latch, $holder);

    return static function () use ($latch, $holder): array {
        $latch->open();

        return $holder->await(PATIENCE);
    };
}

function takesFairTurns(Scheduler $scheduler, Closure $connect): string
{
    $client = $connect();
    $finish = keepBusy($scheduler, $client);
    $order = '';
    foreach (['a', 'b', 'c'] as $name) {
        $scheduler->spawn(static function () use ($client, $name, &$order): void {
            for ($round = 0; $round < 3; $round++) {
                $reply = $client->column("SELECT '{$name}'")[0];
                $order .= $reply;
            }
        });
    }
    letTasksPark($scheduler);
    $finish();
    $scheduler->run(PATIENCE);

    return $order;
}

/** Freeing a prepared statement talks to the server. */
function freesStatementWhileBusy(Scheduler $scheduler, Closure $connect): array
{
    $client = $connect();
    if ($client->link instanceof PgSql\Connection) {
        $statement = $client->run('SELECT 1');
    } else {
        $statement = $client->link->prepare('SELECT 1');
        $statement->execute();
        $statement instanceof PDOStatement ? $statement->fetchAll() : $statement->get_result();
    }
    $finish = keepBusy($scheduler, $client);
    $scheduler->spawn(static function () use (&$statement): void {
        $statement = null;
    });
    letTasksPark($scheduler);

    return [$finish(), inTask(static fn() => $client->column("SELECT 'next'"))];
}

function dropsConnectionWhileBusy(Scheduler $scheduler, Closure $connect): array
{
    $finish = keepBusy($scheduler, $connect());
    gc_collect_cycles();

    return $finish();
}

/** Code outside tasks may wait for its turn or be refused, but never takes the task's reply. */
function queriesAtTopLevelWhileBusy(Scheduler $scheduler, Closure $connect): array
{
    $client = $connect();
    $finisher = $scheduler->spawn(keepBusy($scheduler, $client));
    $result = outcome(static fn() => $client->column("SELECT 'top'"));

    return [in_array($result, ['["top"]', 'throws Error'], true) ? true : $result, $finisher->await(PATIENCE)];
}

function queriesInOutputHandlerWhileBusy(Scheduler $scheduler, Closure $connect): array
{
    $client = $connect();
    $finish = keepBusy($scheduler, $client);
    $result = inTask(static function () use ($client): ?string {
        $result = null;
        ob_start(static function () use ($client, &$result): string {
            $result = outcome(static fn() => $client->column("SELECT 'handler'"));

            return '';
        });
        ob_end_flush();

        return $result;
    });

    return [$result, $finish()];
}

/** A group's child joins its parent's transaction. */
function awaitsChildInsideTransaction(Scheduler $scheduler, Closure $connect): mixed
{
    $client = $connect();

    return inTask(static function () use ($scheduler, $client): array {
        $client->run('BEGIN');
        try {
            return $scheduler->all([static fn() => $client->column('SELECT 1')]);
        } finally {
            $client->run('ROLLBACK');
        }
    });
}

/** Ten borrowers of two connections. Some throw, and some run out of time in the middle of a query. */
function borrowsFromPool(Scheduler $scheduler, Closure $connect): array
{
    $pool = new Pool($connect, 2);
    $latch = $connect()->latch();
    $borrow = static fn(int $number) => static fn(): string => match ($number % 3) {
        0 => $pool->with(static fn(SqlClient $client) => $client->column("SELECT {$number}")) === ["{$number}"]
            ? 'served'
            : 'wrong',
        1 => thrownBy(static fn() => $pool->with(static fn() => throw new Failure('failed')))->getMessage(),
        2
            => thrownBy(static fn() => $scheduler->timeout(0.05, static fn() => $pool->with(static fn(SqlClient $client) => $client->run($latch->query(
            '1',
        ))))) instanceof Scheduler\TimeoutException
                ? 'cancelled'
                : 'wrong',
    };
    $counts = array_count_values($scheduler->all(array_map($borrow, range(0, 9)), PATIENCE));
    $select = static fn(SqlClient $client): array => $client->column('SELECT 1');
    $both = static fn() => $pool->with(static fn(SqlClient $first): array => [$select($first), $pool->with($select)]);

    return $counts + ['afterwards' => inTask($both)];
}
