--TEST--
Laravel: transactions and afterCommit in tasks, on MySQL, PostgreSQL and SQLite
--SKIPIF--
<?php require __DIR__ . '/skip.php'; ?>
--INI--
opcache.enable_cli=1
opcache.file_update_protection=0
--FILE--
<?php

use App\Note;
use Illuminate\Support\Facades\DB;

require __DIR__ . '/runs.php';
install('mysql', 'pgsql', 'sqlite');

function note(string $text): void
{
    Note::create(['text' => $text]);
    DB::afterCommit(function () use ($text) {
        $GLOBALS['committed'][] = "{$text}@" . DB::transactionLevel();
    });
}

function outcome(): array
{
    return [sorted(Note::pluck('text')), sorted($GLOBALS['committed'] ?? []), DB::transactionLevel()];
}

function transactionThat(string $text, bool $fails = false): Closure
{
    return fn () => DB::transaction(function () use ($text, $fails) {
        note($text);
        wait();
        return $fails ? throw new Exception($text) : DB::transactionLevel();
    });
}

function scenarios(string $driver): void
{
    compare('one of two throws', fn (Closure $run) => [
        $run([transactionThat('a', fails: true), transactionThat('b'), fn () => note('c')]),
        outcome(),
    ], $driver);

    compare('children of a transaction', function (Closure $run) {
        $results = DB::transaction(function () use ($run) {
            note('caller');
            $results = $run([transactionThat('a'), transactionThat('b', fails: true), fn () => note('c'), transactionThat('d')]);
            return [$results, $GLOBALS['committed'] ?? []];
        });
        return [$results, outcome()];
    }, $driver);

    compare('children of one that is rolled back', function (Closure $run) {
        DB::beginTransaction();
        $run([transactionThat('a'), fn () => note('b')]);
        DB::rollBack();
        DB::transaction(fn () => note('next'));
        return outcome();
    }, $driver);

    compare('fan-outs in the transactions of two tasks', fn (Closure $run) => [$run(jobsFor(['x', 'y'], fn (string $name) => DB::transaction(
        function () use ($run, $name) {
            $levels = $run([transactionThat("{$name}1"), transactionThat("{$name}2", fails: true), fn () => note("{$name}3")]);
            return $name === 'x' ? throw new Exception($name) : $levels;
        },
    ))), outcome()], $driver);

    compare('a sibling goes on after a nested commit', fn (Closure $run) => [DB::transaction(fn () => $run([
        function () {
            transactionThat('a')();
            letSiblingRun();
        },
        meanwhile(fn () => note('b')),
    ])), outcome()], $driver);

    inTasks('a task that outlives the transaction of its spawner', function (Closure $run) {
        [$task] = $run([fn () => DB::transaction(function () {
            note('spawner');
            $task = (new Scheduler())->spawn(function () {
                meet();
                note('plain');
                return caught(transactionThat('a', fails: true))() . ' ' . transactionThat('b')();
            });
            wait();
            return $task;
        })]);
        $run([fn () => meet()]);
        return [$task->await(), outcome()];
    }, $driver);

    inTasks('a detached task does not join', function (Closure $run) {
        $run([function () use (&$task) {
            DB::beginTransaction();
            note('undone');
            $task = (new Scheduler())->spawn(transactionThat('a'));
            wait(20);
            DB::rollBack();
        }]);
        return [$task->await(), outcome()];
    }, $driver);

    inTasks("a task that is older than the caller's transaction", function () {
        $task = (new Scheduler())->spawn(fn () => [note('plain'), transactionThat('a')()][1]);
        $inside = DB::transaction(fn () => [$task->await(), $GLOBALS['committed'] ?? []]);
        return [$inside, outcome()];
    }, $driver);

    inTasks('a deadline inside a transaction', function (Closure $run) {
        $cut = fn () => (new Scheduler())->timeout(0.05, fn () => DB::transaction(function () {
            note('cut');
            sleep(30);
        }));
        return [array_map(fn ($result) => strtok((string) $result, ':'), $run([$cut, transactionThat('b')])), outcome()];
    }, $driver);
}

ob_start();
scenarios('mysql');
echo $expected = ob_get_clean();
foreach (['pgsql', 'sqlite'] as $driver) {
    ob_start();
    scenarios($driver);
    $output = ob_get_clean();
    echo "{$driver}: ", $output === $expected ? "the same\n" : "\n{$output}";
}
?>
--EXPECT--
one of two throws: [["Exception: a",1,null],[["b","c"],["b@0","c@0"],0]]
children of a transaction: [[[2,"Exception: b",null,2],[]],[["a","c","caller","d"],["a@0","c@0","caller@0","d@0"],0]]
children of one that is rolled back: [["next"],["next@0"],0]
fan-outs in the transactions of two tasks: [["Exception: x",[2,"Exception: y2",null]],[["y1","y3"],["y1@0","y3@0"],0]]
a sibling goes on after a nested commit: [[null,null],[["a","b"],["a@0","b@0"],0]]
a task that outlives the transaction of its spawner: ["Exception: a 1",[["b","plain","spawner"],["b@0","plain@0","spawner@0"],0]]
a detached task does not join: [1,[["a"],["a@0"],0]]
a task that is older than the caller's transaction: [[2,[]],[["a","plain"],["a@0","plain@0"],0]]
a deadline inside a transaction: [["TimeoutException","1"],[["b"],["b@0"],0]]
pgsql: the same
sqlite: the same
