<?php

declare(strict_types=1);

use App\Database;
use App\Entity\Customer;
use App\Entity\Purchase;

$wait = static fn(int $milliseconds = 3) => usleep($milliseconds * 1000);
$seen = static fn() => Database::customers($observer);

/** Changes two fields with a wait between them. */
$relocate = static function ($em, Customer $customer) use ($wait): void {
    $customer->rename('anna');
    $wait(30);
    $customer->move('bern');
    $em->flush();
};
$isWhole = static fn(): bool => !str_contains($seen(), 'anna/oslo');

$all = static fn($em): array => $em->getRepository(Customer::class)->findBy([], ['id' => 'ASC']);

/** Each job has one of the caller's entities, and one job takes its change back. */
$forEachLoser = static fn(
    string $label,
    Closure $job,
): array => array_merge(...array_map(static fn(int $loser): array => [
    "{$label} {$loser}" => static fn($em) => forEachOf($all($em), static fn($it) => $job(
        $em,
        $it,
        $it->getId() === $loser,
    )),
], [1, 2, 3]));

return [
    'one entity' => static fn($em) => count(array_unique(forEachOf([1, 2, 3], static fn() => spl_object_id($em->find(
        Customer::class,
        1,
    ))))),
    'queries with and without limits' => static fn($em) => forEachOf([1, null, 2], static fn($limit) => array_map(
        static fn($purchase) => "{$purchase->customer()->name()}:{$purchase->item()}",
        $em->getRepository(Purchase::class)->findBy([], ['id' => 'ASC'], $limit),
    )),
    'a lazy collection' => static function ($em) {
        $ann = $em->find(Customer::class, 1);

        return [forEachOf([1, 2, 3], $ann->items(...)), $ann->items()];
    },
    'a lazy collection and a fetch join' => static function ($em) {
        $ann = $em->find(Customer::class, 1);
        $join = $em->createQuery('SELECT c, p FROM App\Entity\Customer c JOIN c.purchases p WHERE c.id = 1');

        return together(static fn() => $join->getResult()[0]->items(), $ann->items(...));
    },
    'adding to a collection that is loading' => static function ($em) {
        $ann = $em->find(Customer::class, 1);
        together($ann->items(...), static function () use ($ann, $em) {
            $ann->buy('map');
            $em->flush();
        });
        $before = $ann->items();
        $em->clear();

        return [$before, $em->find(Customer::class, 1)->items()];
    },
    'a proxy' => static function ($em) {
        $ann = $em->find(Purchase::class, 1)->customer();

        return forEachOf([1, 2, 3], static function () use ($ann, $em) {
            $ann->grant(1);
            $em->flush();

            return $ann->name();
        });
    },
    'a proxy with no row' => static function ($em) {
        $nobody = $em->getReference(Customer::class, 99);

        return forEachOf([1, 2], static fn() => $nobody->name());
    },
    'flushes' => static fn($em) => forEachOf(['dee', 'eve', 'fay'], static function ($name) use ($em, $wait) {
        $em->persist($customer = new Customer($name));
        $wait();
        $customer->move('bern');
        $customer->buy('map');
        $em->flush();

        return $customer->getId() !== null;
    }),
    'a flush beside half a change' => static fn($em) => together(
        static fn() => $relocate($em, $em->find(Customer::class, 1)),
        static function () use ($em, $wait, $isWhole) {
            $wait(10);
            $em->find(Customer::class, 2)->grant(5);
            $em->flush();

            return $isWhole();
        },
    ),
    "the same, on the caller's entity" => static function ($em) use ($relocate, $isWhole) {
        $ann = $em->find(Customer::class, 1);

        return together(static fn() => $relocate($em, $ann), static fn() => $em->flush() ?? $isWhole());
    },
    'clear() beside half a change' => static fn($em) => together(
        static fn() => $relocate($em, $em->find(Customer::class, 1)),
        static fn() => $em->clear(),
    ),
    "clear() beside the caller's entity" => static function ($em) use ($relocate, $wait) {
        $ann = $em->find(Customer::class, 1);

        return together(static fn() => $wait() ?? $relocate($em, $ann), static fn() => $em->clear());
    },
    'refresh() beside half a change' => static function ($em) use ($relocate) {
        $ann = $em->find(Customer::class, 1);

        return together(static fn() => $relocate($em, $ann), static fn() => $em->refresh($ann));
    },
    'changes that clear() drops' => static fn($em) => together(
        static fn() => $relocate($em, $em->find(Customer::class, 1)),
        static function () use ($em) {
            $em->find(Customer::class, 2)->grant(5);
            $em->persist(new Customer('dee'));
            $em->remove($em->find(Customer::class, 3));
            $em->clear();
        },
    ),
    'batches that flush and clear' => static fn($em) => forEachOf([1, 2, 3], static function () use ($em, $wait) {
        foreach ([1, 2] as $id) {
            $customer = $em->find(Customer::class, $id);
            $wait(1);
            $customer->grant(1);
            $em->flush();
            $em->clear();
        }
    }),
    'transactions' => static fn($em, $db) => forEachOf([1, 2, 3], static function ($id) use ($em, $db, $wait) {
        $customer = $em->find(Customer::class, $id);
        $customer->grant($id);
        $wait();
        $db->beginTransaction();
        $em->flush();
        $wait();
        $id === 2 ? $db->rollBack() : $db->commit();
    }),
    'wrapInTransaction() with a lock' => static fn($em) => forEachOf(
        [1, 2, 3],
        static fn() => $em->wrapInTransaction(static function () use ($em, $wait) {
            $ann = $em->find(Customer::class, 1, Doctrine\DBAL\LockMode::PESSIMISTIC_WRITE);
            $wait();
            $ann->grant(1);

            return $ann->name();
        }),
    ),
    'a flush beside a transaction that reads' => static fn($em, $db) => together(
        static fn() => $db->transactional(static fn() => $wait() ?? $em->find(Customer::class, 1)->items()),
        static fn() => $em->persist(new Customer('dee')) ?? $em->flush(),
    ),
    'children flush in a transaction' => static fn($em) => forEachOf(
        ['x', 'y'],
        static fn($task) => $em->wrapInTransaction(static fn() => forEachOf(
            [1, 2],
            static fn($n) => $em->persist(new Customer("{$task}{$n}")) ?? $wait() ?? $em->flush(),
        )),
    ),
    "a flush that fails is its own task's" => static fn($em) => together(
        static fn() => $em->persist(new Customer('dee')) ?? $wait() ?? $em->flush(),
        static fn() => $em->persist(new Customer('ann')) ?? $wait(20) ?? $em->flush(),
    ),
    ...$forEachLoser('preloaded, and rolled back by', static function ($em, $customer, bool $loses) use ($wait) {
        $customer->grant(1);
        $wait(1);
        $em->beginTransaction();
        $em->flush();
        $loses ? $em->rollback() : $em->commit();
    }),
    ...$forEachLoser('preloaded, and refreshed by', static function ($em, $customer, bool $loses) use ($wait) {
        together(static fn() => $customer->grant(1));
        $wait(1);
        $loses ? $em->refresh($customer) : $em->flush();
    }),
    ...$forEachLoser('preloaded, and detached by', static function ($em, $customer, bool $loses) use ($wait) {
        $customer->buy('map');
        $wait(1);
        $loses ? $em->detach($customer) : $em->flush();

        return $loses ? null : $customer->items();
    }),
    'the last job gives up' => static fn($em) => together(
        static fn() => $wait(10) ?? $em->find(Customer::class, 1)->grant(1) ?? $em->flush(),
        static fn() => $em->find(Customer::class, 2)->grant(1),
        static fn() => $em->persist(new Customer('dee')) ?? throw new Failure('refused'),
    ),
    'the last job flushes for all' => static fn($em) => forEachOf(
        [...$all($em), null],
        static fn($customer) => $customer === null
            ? $em->flush()
            : $customer->grant(1) ?? $wait() ?? $customer->move('bern'),
    ),
    "preloaded, and the last job's change is refused" => static fn($em) => forEachOf(
        $all($em),
        static function ($customer) use ($em, $wait) {
            $customer->move($customer->getId() === 3 ? str_repeat('x', 50) : 'bern');
            $wait(5 * $customer->getId());
            $em->flush();
        },
    ),
    'filters' => static fn($em) => [
        forEachOf(['oslo', 'rome', null], static function ($city) use ($em, $wait) {
            $city === null || $em->getFilters()->enable('city')->setParameter('city', $city);
            $wait();
            $customers = $em->createQuery('SELECT c FROM App\Entity\Customer c')->getResult();
            $counts = [count($customers), count($em->getRepository(Customer::class)->findAll())];
            $city === null || $em->getFilters()->disable('city');

            return $counts;
        }),
        $em->getFilters()->isEnabled('city'),
    ],
];
