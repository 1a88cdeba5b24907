<?php

// Cancelling SQL calls. Tests that expect a connection to be kept give the server all the time that it needs.

declare(strict_types=1);

require_once __DIR__ . '/hooks.php';
require_once __DIR__ . '/../../support/CuttingProxy.php';

function waitForConfirmation(float $seconds = PATIENCE): void
{
    ini_set('fiber_scheduler.cancel_ms', (string) (int) ($seconds * 1000));
}

/**
 * Cancels a task once its query is held on the server, and says how it ended and whether the server stopped.
 *
 * @param Closure(string): mixed $call Runs a query that selects one value.
 */
function cancelHeld(SqlLatch $latch, Closure $call): string
{
    $scheduler = new Scheduler();
    $task = $scheduler->spawn(static fn() => $call($latch->query("'stale'")));
    letTasksPark($scheduler);
    runUntilHeld($scheduler, $latch, $task);
    $task->cancel();
    $result = resultOf($task);
    // A killed thread takes a moment to wake. MariaDB would take seconds to notice a closed socket by itself.
    for ($end = $scheduler->now() + 0.9; $latch->arrived() > 0 && $scheduler->now() < $end;) {
        $scheduler->sleep(0.001);
    }

    return $result === 'throws CancelledError' && $latch->arrived() === 0 ? 'stopped' : "{$result}, still running";
}

/** "kept" if the client still has the session with this id, or "closed" if its errors blame the cancellation. */
function fateOf(SqlClient $client, string $id): string
{
    $now = $client->id();
    if ($now === $id) {
        return 'kept';
    }

    return str_contains($now, 'lost when a deadline or a cancellation') ? 'closed' : $now;
}

/**
 * Shows what cancelling the call does to the query and the connection.
 *
 * @param Closure(mixed, string): mixed $call Takes the connection and the query.
 */
function showCancel(string $label, SqlClient $client, Closure $call): void
{
    $id = $client->id();
    $result = cancelHeld($client->latch(), static fn(string $sql) => $call($client->link, $sql));
    echo "{$label}: {$result}, ", fateOf($client, $id), "\n";
}

/** @param 'PDO MySQL'|'mysqli'|'PDO pgsql'|'pgsql' $name */
function connectThrough(string $name, int $port): SqlClient
{
    $settings = "host=127.0.0.1 port={$port} dbname=test user=test password=test sslmode=disable gssencmode=disable";

    return match ($name) {
        'PDO MySQL' => new SqlClient('mysql', new PDO("mysql:host=127.0.0.1;port={$port};dbname=test", 'test', 'test')),
        'mysqli' => new SqlClient('mysql', new mysqli('127.0.0.1', 'test', 'test', 'test', $port)),
        // Freeing a native statement blocks, and the proxy may be a task of this process.
        'PDO pgsql' => new SqlClient('pgsql', new PDO("pgsql:{$settings}", options: [
            PDO::ATTR_EMULATE_PREPARES => true,
        ])),
        'pgsql' => new SqlClient('pgsql', pg_connect($settings, PGSQL_CONNECT_FORCE_NEW)),
    };
}

/** A proxy that relays its first connection, and holds the later ones, which are cancel requests, until it is opened. */
final class CancelProxy implements Latch
{
    public readonly int $port;

    private int $connections = 0;
    private readonly Scheduler\Deferred $opened;

    public function __construct(int $upstream)
    {
        $this->opened = new Scheduler\Deferred();
        $this->port = acceptInBackground(function (mixed $near) use ($upstream): void {
            $isRequest = $this->connections++ > 0;
            $isRequest && $this->opened->await();
            relay($near, connectToLoopback($upstream));
        });
    }

    public function arrived(): int
    {
        return max(0, $this->connections - 1);
    }

    public function open(): void
    {
        $this->opened->resolve();
    }
}
