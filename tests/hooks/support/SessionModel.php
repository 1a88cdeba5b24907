<?php

// Random programs of tasks on one SQL connection. Each task writes rows of its own, so whatever the order, there is
// one right answer to everything that it asks, and one right table at the end.

declare(strict_types=1);

use Random\Engine\Xoshiro256StarStar;
use Random\Randomizer;
use Scheduler\Deferred;
use Scheduler\TimeoutException;

require_once __DIR__ . '/ModelClient.php';

/** What a task's own code implies, at one place in it. A child starts with a copy. */
final class Expectations
{
    /** Names the outermost transaction. */
    public ?string $transaction = null;

    /** Null where it depends on the order of tasks, which then leave the session alone. */
    public ?string $variable = 'set-up';

    public ?string $temporary = null;

    public bool $hasLock = false;

    /** @var array<string, array{string, int}> The rows that it must see: each one's id, and how often it was updated. */
    public array $rows = [];

    /** @var list<string> Those that it wrote itself. */
    public array $own = [];

    public function __construct(
        public Randomizer $random,
        public int $depth = 0,
    ) {}

    public function forChild(): self
    {
        $child = clone $this;
        $child->random = new Randomizer(new Xoshiro256StarStar($this->random->nextInt()));
        $child->own = [];

        return $child;
    }
}

final class SessionModel
{
    /** @var list<string> */
    private array $faults = [];

    /** @var array<string, ?string> The transaction in which each row was written. */
    private array $written = [];

    /** @var array<string, true> The rows that were seen from outside their transaction. */
    private array $published = [];

    private int $names = 0;

    private int $lockHolders = 0;

    private readonly int $lock;

    private readonly Scheduler $scheduler;

    private readonly ModelClient $client;

    private readonly SqlClient $db;

    private readonly string $table;

    /** @param int $max The size of a pool behind the connection. With 1 there is none. */
    public function __construct(
        string $client,
        int $max,
        private readonly int $seed,
    ) {
        $this->client = new ModelClient($client, $max, emulates: ($seed % 2) === 0);
        [$this->db, $this->table] = [$this->client->db, $this->client->table];
        [$this->scheduler, $this->lock] = [new Scheduler(), random_int(1, 1 << 30)];
    }

    /** @return list<string> What went wrong. */
    public function run(): array
    {
        $expected = new Expectations(new Randomizer(new Xoshiro256StarStar($this->seed)));
        try {
            $this->fanOut($expected, 5, PATIENCE);
            $this->goOnOutsideTasks($expected);
        } catch (Throwable $error) {
            return [...$this->faults, "{$error}"];
        }
        $this->expect('the variable afterwards', $this->client->variable(), $expected->variable);
        $rows = $this->client->rows();
        ksort($expected->rows);
        $this->expect('the table', $rows, $expected->rows);
        $this->expect('rows that were seen and then undone', array_diff_key($this->published, $rows), []);
        $this->db->run("DROP TABLE {$this->table}");

        return $this->faults;
    }

    /** A second fan-out, after a setting or in a transaction that holds for all. */
    private function goOnOutsideTasks(Expectations $it): void
    {
        $this->client->setVariable($it->variable = 'outside');
        $this->insert($it);
        if ($it->random->getInt(0, 2) === 0) {
            $it->transaction = 'outside';
            $this->db->run('BEGIN');
        }
        $this->fanOut($it, 4, PATIENCE);
        $it->transaction === null || $this->db->run('COMMIT');
    }

    private function expect(string $what, mixed $actual, mixed $expected): void
    {
        if ($actual !== $expected) {
            $this->faults[] = "{$what}: " . json_encode($actual) . ', not ' . json_encode($expected);
        }
    }

    private function block(Expectations $it): void
    {
        $it->depth++;
        $leaves = ['insert', 'insert', 'update', 'look', 'fail', 'countRows', 'pause', 'timeOut', 'prepare'];
        $nests = ['transact', 'transact', 'set', 'useTemporary', 'useLock', 'fanOut', 'fanOut', 'detach', 'cancel'];
        $steps = $it->depth < 4 ? [...$leaves, ...$nests] : $leaves;
        for ($left = $it->random->getInt(1, 4); $left > 0; $left--) {
            $this->{$steps[$it->random->getInt(0, count($steps) - 1)]}($it);
        }
        $it->depth--;
    }

    private function pause(Expectations $it): void
    {
        match ($it->random->getInt(0, 3)) {
            0 => null,
            1 => $this->scheduler->yield(),
            2 => usleep($it->random->getInt(1, 2000)),
            3 => gc_collect_cycles(),
        };
    }

    private function insert(Expectations $it): void
    {
        $name = 'r' . ++$this->names;
        $this->written[$name] = $it->transaction;
        $this->client->insert($name, isShared: $it->random->getInt(0, 1) === 1);
        $id = $it->random->getInt(0, 2) === 0
            ? $this->client->insertIdBySql()
            : $this->client->insertId(fn() => $this->pause($it));
        $it->rows[$name] = [$id, 0];
        $it->own[] = $name;
    }

    private function update(Expectations $it): void
    {
        $name = $it->own[$it->random->getInt(0, count($it->own))] ?? 'none';
        $result = $this->db->run("UPDATE {$this->table} SET updates = updates + 1 WHERE name = '{$name}'");
        $this->pause($it);
        $this->expect('affected rows', $this->client->affectedRows($result), (int) ($name !== 'none'));
        if ($name !== 'none') {
            $it->rows[$name][1]++;
        }
    }

    private function look(Expectations $it): void
    {
        $rows = $this->client->rows();
        foreach ($it->rows as $name => $row) {
            $this->expect("row {$name}", $rows[$name] ?? null, $row);
        }
        $isForeign = fn(string $name) => $it->transaction === null || $this->written[$name] !== $it->transaction;
        $this->published += array_fill_keys(array_filter(array_keys($rows), $isForeign), true);
        if ($it->variable !== null) {
            $this->expect('the variable', $this->client->variable(), $it->variable);
        }
        if ($it->temporary !== null) {
            $this->expect('the temporary table', $this->db->column('SELECT name FROM scratch'), [$it->temporary]);
        }
        $this->pause($it);
        if ($this->db->link instanceof PDO) {
            $this->expect('inTransaction()', $this->db->link->inTransaction(), $it->transaction !== null);
        }
    }

    /** The statement may find its task on another connection after each wait. */
    private function prepare(Expectations $it): void
    {
        $name = array_key_last($it->rows);
        $row = $name === null ? null : $this->client->preparedRead($name, fn() => $this->pause($it));
        if ($row !== null) {
            $this->expect('a prepared read', $row, [$it->rows[$name][0], $it->variable ?? $row[1]]);
        }
    }

    private function fail(Expectations $it): void
    {
        $name = 'missing' . ++$this->names;
        $it->transaction === null || $this->db->run('SAVEPOINT failure');
        outcome(fn() => @$this->db->run("SELECT {$name}"));
        $this->pause($it);
        $this->expect('the error', preg_replace('/.*?(missing\d+).*/s', '$1', $this->client->error()), $name);
        $it->transaction === null || $this->db->run('ROLLBACK TO SAVEPOINT failure');
        $it->transaction === null || $this->db->run('RELEASE SAVEPOINT failure');
    }

    private function countRows(Expectations $it): void
    {
        if ($this->db->server === 'mysql') {
            $names = implode("', '", array_keys($it->rows));
            $this->db->run("SELECT SQL_CALC_FOUND_ROWS id FROM {$this->table} WHERE name IN ('{$names}') LIMIT 1");
            $this->pause($it);
            $this->expect('FOUND_ROWS()', (int) $this->db->column('SELECT FOUND_ROWS()')[0], count($it->rows));
        }
    }

    private function transact(Expectations $it): void
    {
        [$before, $savepoint] = [clone $it, "level{$it->depth}"];
        [$keeps, $byCall] = [$it->random->getInt(0, 2) > 0, $it->random->getInt(0, 1) === 1];
        $it->transaction === null ? $this->client->begin($byCall) : $this->db->run("SAVEPOINT {$savepoint}");
        $it->transaction ??= 't' . ++$this->names;
        $this->block($it);
        if ($before->transaction === null) {
            $this->client->end($keeps ? 'commit' : 'rollback', $byCall);
        } else {
            $keeps || $this->db->run("ROLLBACK TO SAVEPOINT {$savepoint}");
            // Laravel never releases one.
            $byCall || $this->db->run("RELEASE SAVEPOINT {$savepoint}");
        }
        $it->transaction = $before->transaction;
        if (!$keeps) {
            [$it->rows, $it->own] = [$before->rows, $before->own];
        }
    }

    private function set(Expectations $it): void
    {
        if ($it->variable === null) {
            return;
        }
        [$before, $it->variable] = [$it->variable, 'v' . ++$this->names];
        $this->client->setVariable($it->variable, inQuery: $it->random->getInt(0, 1) === 1);
        $this->block($it);
        $this->look($it);
        $this->client->setVariable($it->variable = $before);
    }

    private function useTemporary(Expectations $it): void
    {
        if ($it->variable === null || $it->temporary !== null) {
            return;
        }
        $it->temporary = 's' . ++$this->names;
        $this->db->run("CREATE TEMPORARY TABLE scratch AS SELECT '{$it->temporary}' AS name");
        $this->block($it);
        $this->look($it);
        $this->client->dropTemporary('scratch');
        $it->temporary = null;
    }

    /** A session may take its own lock again, so this holds only if unrelated tasks are never in one session. */
    private function useLock(Expectations $it): void
    {
        if ($it->variable === null || $it->hasLock) {
            return;
        }
        $it->hasLock = true;
        $isMine = in_array($this->db->column($this->db->locking($this->lock))[0], ['1', 't'], true);
        $this->lockHolders += (int) $isMine;
        $this->expect('holders of the lock', $this->lockHolders > 1, false);
        $this->block($it);
        $this->lockHolders -= (int) $isMine;
        // Also after a vain try, which the extension cannot tell from one that succeeded.
        $this->db->run($this->db->unlocking($this->lock));
        $it->hasLock = false;
    }

    private function fanOut(Expectations $it, int $most = 3, ?float $timeout = null): void
    {
        $children = array_map(static fn(int $_) => $it->forChild(), range(1, $it->random->getInt(2, $most)));
        $this->scheduler->all(array_map(fn($child) => fn() => $this->block($child), $children), $timeout);
        foreach ($children as $child) {
            $it->rows += $child->rows;
        }
    }

    /** It is spawned inside a transaction that is then undone, and its rows must stay. */
    private function detach(Expectations $it): void
    {
        if ($it->transaction !== null) {
            return;
        }
        [$child, $undone] = [$it->forChild(), $it->forChild()];
        [$child->variable, $child->temporary, $undone->transaction] = [null, null, 't' . ++$this->names];
        $this->db->run('BEGIN');
        $task = $this->scheduler->spawn(fn() => $this->block($child));
        $this->block($undone);
        $this->db->run('ROLLBACK');
        $task->await();
        $it->rows += $child->rows;
    }

    /** A child is cancelled in a transaction of its own, between two statements. */
    private function cancel(Expectations $it): void
    {
        if ($it->transaction !== null) {
            return;
        }
        [$child, $isReady] = [$it->forChild(), new Deferred()];
        $child->transaction = 't' . ++$this->names;
        $this->scheduler->scope(function (Scheduler\Scope $scope) use ($child, $isReady): void {
            $task = $scope->spawn(function () use ($child, $isReady): void {
                $this->db->run('BEGIN');
                $this->block($child);
                $isReady->resolve(null);
                sleep(3600);
            });
            $isReady->await();
            $task->cancel();
        });
    }

    /** The deadline finds it waiting for its turn or for the server. In a transaction or under a lock, that closes. */
    private function timeOut(Expectations $it): void
    {
        if ($it->transaction !== null || $it->hasLock || $it->variable === null) {
            return;
        }
        try {
            $this->scheduler->timeout($it->random->getInt(1, 6) / 1000, fn() => $this->client->sleep(0.004));
        } catch (TimeoutException) {
            $this->look($it);
        }
    }
}
