<?php

declare(strict_types=1);

use App\Database;

$table = Database::table('customer');
$add = static function ($db, string $name) use ($table): bool {
    $db->insert($table, ['name' => $name, 'city' => 'new', 'credit' => 0]);
    usleep(1000);

    return $db->fetchOne("SELECT name FROM {$table} WHERE id = ?", [$db->lastInsertId()]) === $name;
};
$addOrFail = static fn($db, string $name) => $db->transactional(static fn() => $add($db, $name) && $name === 'bad'
    ? throw new Failure($name)
    : $db->getTransactionNestingLevel());

return [
    'the first queries' => static fn($em, $db) => forEachOf([1, 2, 3], static fn($id) => $db->fetchOne(
        "SELECT name FROM {$table} WHERE id = ? AND " . Database::sleep(0.002),
        [$id],
    )),
    'insert ids' => static fn($em, $db) => forEachOf(['dee', 'eve'], static fn($name) => $add($db, $name)),
    'transactions' => static fn($em, $db) => forEachOf(['dee', 'bad', 'eve'], static fn($name) => $addOrFail(
        $db,
        $name,
    )),
    'a reader beside a transaction' => static fn($em, $db) => together(
        static fn() => $addOrFail($db, 'bad'),
        static fn() => [$db->isTransactionActive(), $add($db, 'dee'), $db->isTransactionActive()],
    ),
    "children in the caller's transaction" => static fn($em, $db) => $db->transactional(static fn() => forEachOf(
        ['dee', 'bad', 'eve'],
        static fn($name) => $addOrFail($db, $name),
    )),
    "children in a task's transaction" => static fn($em, $db) => forEachOf(
        ['x', 'y'],
        static fn($task) => $db->transactional(static function () use ($db, $task, $addOrFail) {
            $levels = forEachOf(['bad', "{$task}1", "{$task}2"], static fn($name) => $addOrFail($db, $name));

            return $task === 'x' ? throw new Failure('parent') : $levels;
        }),
    ),
    'a child marks it for rollback' => static function ($em, $db) use ($add) {
        $db->beginTransaction();
        together(static fn() => $add($db, 'dee'), $db->setRollbackOnly(...));
        $isMarked = $db->isRollbackOnly();
        $db->rollBack();

        return $isMarked;
    },
    'a detached task has its own' => static fn($em, $db) => together(static function () use ($db, $add, $addOrFail) {
        $job = static fn() => [outcome(static fn() => $addOrFail($db, 'bad')), $addOrFail($db, 'eve')];
        $task = $db->transactional(static fn() => $add($db, 'dee') && !IS_SERIAL
            ? (new Scheduler())->spawn($job)
            : null);

        return IS_SERIAL ? $job() : $task->await();
    }),
];
