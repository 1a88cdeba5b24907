--TEST--
A statement that is collected beside a destructor that waits does not cut another task's query
--EXTENSIONS--
pdo_mysql
--SKIPIF--
<?php PHP_VERSION_ID >= 80400 || exit('skip destructors cannot switch before PHP 8.4'); ?>
--FILE--
<?php
require __DIR__ . '/../support/core.php';
require __DIR__ . '/../support/databases.php';

class Statement extends PDOStatement
{
    public ?object $owner = null;
}

$scheduler = new Scheduler();
$pdo = connectPdo('mysql', [PDO::ATTR_STATEMENT_CLASS => [Statement::class]]);
[$locker, $lock] = [connectPdo('mysql'), uniqueName()];
foreach (['beside the cycle' => false, 'in the cycle' => true] as $place => $isInCycle) {
    $locker->query("SELECT GET_LOCK('{$lock}', 0)");
    $mayQuery = new Scheduler\Deferred();
    attempt($place, fn() => $scheduler->all([
        function () use ($scheduler, $pdo, $locker, $lock, $isInCycle, $mayQuery) {
            $garbage = new stdClass();
            $garbage->cycle = $garbage;
            $garbage->statement = $pdo->query('SELECT 1');
            $garbage->statement->owner = $isInCycle ? $garbage : null;
            $GLOBALS['weak'] = WeakReference::create($garbage->statement);
            $garbage->waits = new OnDestruct(fn() => [$mayQuery->resolve(), letTasksPark($scheduler)]);
            $scheduler->yield();
            // Leaves the cycle as the only root, so that the statement's destructor comes first.
            gc_collect_cycles();
            unset($garbage);
            gc_collect_cycles();
            return $locker->query("SELECT RELEASE_LOCK('{$lock}')")->fetchColumn();
        },
        function () use ($pdo, $lock, $mayQuery) {
            $mayQuery->await();
            return $pdo->query("SELECT GET_LOCK('{$lock}', 20) + RELEASE_LOCK('{$lock}')")->fetchColumn();
        },
    ]));
    gc_collect_cycles();
    show('freed in the end', $weak->get() === null);
}
?>
--EXPECT--
beside the cycle: [1, 2]
freed in the end: true
in the cycle: [1, 2]
freed in the end: true
