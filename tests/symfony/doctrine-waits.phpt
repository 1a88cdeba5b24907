--TEST--
An entity manager overlaps reads, outlives deadlines, and says when it cannot keep a change
--EXTENSIONS--
pdo_mysql
pdo_pgsql
--SKIPIF--
<?php
require __DIR__ . '/app/autoload.php';
skipWithout('Doctrine/ORM');
?>
--FILE--
<?php
require __DIR__ . '/support.php';
loadParts('Doctrine/ORM');

use App\Database;
use App\Entity\Customer;
use Scheduler\{Channel, Deferred};
use Scheduler\Symfony\Doctrine\PoolMiddleware;

ini_set('fiber_scheduler.cancel_ms', '30000');
$scheduler = new Scheduler(grace: 30.0);
$cases = [
    'tasks with their own entities do not wait for each other' => function ($em) use ($scheduler) {
        $flushed = new Deferred();
        $ticker = $scheduler->spawn(function () { while (true) { usleep(1000); } });
        $scheduler->all([
            fn () => $em->find(Customer::class, 1) && $flushed->await(),
            fn () => $em->find(Customer::class, 2)->grant(1) ?? $em->flush() ?? $flushed->resolve(),
        ]);
        $ticker->cancel();
    },
    'a pipeline flushes what its producer loaded' => function ($em) use ($scheduler) {
        $customers = new Channel();
        $scheduler->all([
            function () use ($em, $customers) {
                array_map($customers->send(...), $em->getRepository(Customer::class)->findAll());
                $customers->close();
            },
            function () use ($em, $customers) {
                foreach ($customers as $customer) {
                    $customer->grant(2);
                    $em->flush();
                }
            },
        ]);
    },
    'a consumer flushes what a later producer changed' => function ($em) use ($scheduler) {
        $done = new Channel(1);
        $scheduler->all([fn () => $done->receive() ?? $em->flush(), fn () => $em->find(Customer::class, 1)->grant(7) ?? $done->send(null)]);
    },
    'a task that only holds an entity keeps no flush waiting' => function ($em) use ($scheduler) {
        $ann = $em->find(Customer::class, 1);
        $ticker = $scheduler->spawn(function () use ($ann) { while ($ann->name()) { usleep(1000); } });
        $scheduler->all([fn () => $ann->grant(8) ?? $em->flush()]);
        $ticker->cancel();
    },
    "the caller flushes its children's changes" => function ($em) use ($scheduler) {
        $scheduler->all([fn () => $em->persist(new Customer('dee')), fn () => $em->find(Customer::class, 1)->grant(3)]);
        $em->flush();
    },
    'a cancellation lets a flush finish' => function ($em) use ($scheduler) {
        $ann = $em->find(Customer::class, 1);
        $em->getEventManager()->addEventListener('onFlush', new class {
            public function onFlush(): void
            {
                Scheduler\Task::current()->cancel();
            }
        });
        $scheduler->spawn(fn () => $ann->grant(4) ?? $em->flush());
        $scheduler->run();

        return $em->isOpen();
    },
    'but not for longer than the grace period' => function ($em) use (&$observer) {
        $ann = $em->find(Customer::class, 1);
        $observer->beginTransaction();
        $observer->update(Database::table('customer'), ['credit' => 1], ['id' => 1]);
        $outcome = outcome(fn () => (new Scheduler(grace: 0.05))->timeout(0.05, fn () => $ann->grant(5) ?? $em->flush()));
        $observer->rollBack();

        return [$outcome, $em->isOpen()];
    },
    'a cancelled load is done again' => function ($em) use ($scheduler) {
        [$ann, $bob] = [$em->find(Customer::class, 1), $em->getReference(Customer::class, 2)];
        $ann->buy('map');
        $tasks = [$scheduler->spawn($ann->items(...)), $scheduler->spawn(fn () => $bob->name())];
        $scheduler->yield();
        array_map(fn ($task) => $task->cancel(), $tasks);
        $scheduler->run();

        return [$ann->items(), $bob->name()];
    },
    'a proxy that another query fills while its own load is cancelled' => function ($em) use ($scheduler) {
        $ann = $em->getReference(Customer::class, 1);
        $em->getEventManager()->addEventListener('postLoad', $listener = new class {
            public ?Scheduler\Task $loader = null;

            public function postLoad(): void
            {
                $this->loader?->cancel();
            }
        });
        $scheduler->spawn(fn () => $em->getRepository(Customer::class)->findAll());
        $listener->loader = $scheduler->spawn(fn () => $ann->name());
        $scheduler->run();

        return [$ann->name(), $ann->items()];
    },
    'a deadline cuts one query' => fn ($em, $db) => array_map(fn ($task) => outcome($task->await(...)), $scheduler->settle([
        fn () => $scheduler->timeout(0.1, fn () => $db->fetchOne('SELECT 1 WHERE ' . Database::sleep(60))),
        fn () => $em->find(Customer::class, 1)->name(),
    ])),
    'a deadline cuts one transaction' => fn ($em, $db) => [$db->fetchOne("SELECT 'before'"), ...array_map(fn ($task) => outcome($task->await(...)), $scheduler->settle([
        fn () => $scheduler->timeout(0.1, fn () => $db->transactional(function () use ($db) {
            $db->update(Database::table('customer'), ['credit' => 9], ['id' => 1]);
            $db->fetchOne('SELECT 1 WHERE ' . Database::sleep(60));
        })),
        fn () => usleep(20_000) ?? $db->fetchOne("SELECT 'beside'"),
    ])), $db->fetchOne("SELECT 'after'")],
    'transactions that are queued behind one that is cut' => fn ($em, $db) => array_map(fn ($task) => outcome($task->await(...)), $scheduler->settle([
        fn () => $scheduler->timeout(0.2, fn () => $db->transactional(fn () => $db->fetchOne('SELECT 1 WHERE ' . Database::sleep(60)))),
        ...array_fill(0, 2, fn () => $db->transactional(fn () => $db->fetchOne("SELECT 'next'"))),
    ])),
    'a cancellation meets a commit' => function ($em, $db) use ($scheduler) {
        $task = $scheduler->spawn(fn () => $db->transactional(fn () => Scheduler\Task::current()->cancel()) ?? sleep(60));

        return [outcome($task->await(...)), $db->fetchOne("SELECT 'after'")];
    },
    'a change that a reset has dropped' => function ($em, $db) use ($scheduler) {
        [$loaded, $reset] = [new Deferred(), new Deferred()];

        return $scheduler->all([
            function () use ($em, $loaded, $reset) {
                $ann = $em->find(Customer::class, 1);
                $loaded->resolve();
                $ann->grant(5);

                return str_contains(thrownBy($reset->await()->flush(...))->getMessage(), 'closed the entity manager');
            },
            fn () => $loaded->await() ?? $em->close() ?? $reset->resolve(Database::entityManager($db)),
        ]);
    },
    'a task that never lets go' => function ($em) use ($scheduler) {
        $ann = $em->find(Customer::class, 1);
        $ticker = $scheduler->spawn(function () use ($ann) { while (true) { $ann->grant(1); usleep(1000); } }, name: 'ticker');
        ini_set('default_socket_timeout', '1');
        $error = thrownBy(fn () => $scheduler->all([fn () => $em->flush()]));
        ini_restore('default_socket_timeout');
        $ticker->cancel();

        return str_contains($error->getMessage(), '(ticker)');
    },
];

$expected = null;
foreach ([['pdo_mysql', []], ['pdo_pgsql', []], ['pdo_mysql', [new PoolMiddleware()]], ['pdo_pgsql', [new PoolMiddleware()]]] as $run => [$driver, $middleware]) {
    configureShop($driver);
    Database::create($observer = Database::connect());
    $lines = [];
    foreach ($cases as $label => $case) {
        if ($run > 0 && $label === 'a task that never lets go') {
            continue;
        }
        $db = Database::connect($middleware);
        $lines[] = "{$label}: " . outcome(fn () => $case(Database::entityManager($db), $db)) . ' => ' . Database::customers($observer) . "\n";
        $scheduler->run();
        $db->close();
        Database::fill($observer);
    }
    echo implode('', $expected === null ? $expected = $lines : preg_replace('/^/', "run {$run}, ", array_diff($lines, $expected)));
    Database::drop($observer);
}
?>
--EXPECT--
tasks with their own entities do not wait for each other: null => ann/oslo/0 bob/rome/1 cy/rome/0
a pipeline flushes what its producer loaded: null => ann/oslo/2 bob/rome/2 cy/rome/2
a consumer flushes what a later producer changed: null => ann/oslo/7 bob/rome/0 cy/rome/0
a task that only holds an entity keeps no flush waiting: null => ann/oslo/8 bob/rome/0 cy/rome/0
the caller flushes its children's changes: null => ann/oslo/3 bob/rome/0 cy/rome/0 dee/none/0
a cancellation lets a flush finish: true => ann/oslo/4 bob/rome/0 cy/rome/0
but not for longer than the grace period: ["throws TimeoutException", false] => ann/oslo/0 bob/rome/0 cy/rome/0
a cancelled load is done again: [["ink", "map", "pen"], "bob"] => ann/oslo/0 bob/rome/0 cy/rome/0
a proxy that another query fills while its own load is cancelled: ["ann", ["ink", "pen"]] => ann/oslo/0 bob/rome/0 cy/rome/0
a deadline cuts one query: ["throws TimeoutException", "\"ann\""] => ann/oslo/0 bob/rome/0 cy/rome/0
a deadline cuts one transaction: ["before", "throws TimeoutException", "\"beside\"", "after"] => ann/oslo/0 bob/rome/0 cy/rome/0
transactions that are queued behind one that is cut: ["throws TimeoutException", "\"next\"", "\"next\""] => ann/oslo/0 bob/rome/0 cy/rome/0
a cancellation meets a commit: ["throws CancelledError", "after"] => ann/oslo/0 bob/rome/0 cy/rome/0
a change that a reset has dropped: [true, null] => ann/oslo/0 bob/rome/0 cy/rome/0
a task that never lets go: true => ann/oslo/0 bob/rome/0 cy/rome/0
