<?php

declare(strict_types=1);

namespace Scheduler\Rules\Doctrine;

use Doctrine\Common\Proxy\Proxy as LegacyProxy;
use Doctrine\ORM\EntityNotFoundException;
use Doctrine\ORM\Internal\Hydration\ObjectHydrator;
use Doctrine\ORM\Internal\Hydration\SimpleObjectHydrator;
use Doctrine\Persistence\Proxy;
use Scheduler\CancelledError;
use Scheduler\Internal\Standing;
use Scheduler\Rules\Call;
use Scheduler\Rules\Lock;
use Scheduler\Rules\Members;

/** Entities and lazy collections are loaded once, and no task sees one half loaded. */
final class Loading
{
    public static function unitOfWork(object $user): object
    {
        return Members::get($user, property_exists($user, 'em') ? 'em' : '_em')->getUnitOfWork();
    }

    /** For a call of a collection. One that was unserialized has no manager. */
    public static function turns(Call $call): ?EntityTurns
    {
        $unitOfWork = $call->get('em')?->getUnitOfWork();
        return $unitOfWork === null ? null : EntityTurns::of($unitOfWork);
    }

    public static function hydrate(Call $call): mixed
    {
        if (!$call->object instanceof ObjectHydrator && !$call->object instanceof SimpleObjectHydrator) {
            return $call->proceed();
        }
        return EntityTurns::of(self::unitOfWork($call->object))->work(static function () use ($call): mixed {
            // Another task's fetch join may have filled the collection while this query was under way.
            if (($call->arguments[2]['collection'] ?? null)?->isInitialized()) {
                unset($call->arguments[2]['collection']);
            }
            return $call->proceed();
        });
    }

    public static function collection(Call $call): mixed
    {
        $collection = $call->object;
        self::awaitQuiet($call);
        if ($collection->isInitialized()) {
            return null;
        }
        return Lock::with($collection, static function () use ($call, $collection): mixed {
            $added = $collection->unwrap()->toArray();
            try {
                return $call->proceed();
            } catch (CancelledError $cancellation) {
                $collection->unwrap()->clear();
                foreach ($added as $key => $element) {
                    $collection->unwrap()->set($key, $element);
                }
                throw $cancellation;
            }
        });
    }

    /** A flush or a load ends with a snapshot, which would take this change for one that is in the database. */
    public static function changeCollection(Call $call): mixed
    {
        self::awaitQuiet($call);
        return $call->object->isInitialized() ? $call->proceed() : Lock::with($call->object, $call->proceed(...));
    }

    /** A proxy's initializer passes the proxy. */
    public static function entity(Call $call): mixed
    {
        $proxy = $call->argument(1);
        if ($proxy === null) {
            return $call->proceed();
        }
        $unitOfWork = self::unitOfWork($call->object);
        if ($proxy instanceof Proxy && $unitOfWork->isInIdentityMap($proxy)) {
            // Hydration fills a managed proxy by itself, and leaves it alone if another task's query came first.
            $call->arguments[1] = null;
            return $proxy instanceof LegacyProxy ? self::legacyProxy($call, $proxy) : $call->proceed();
        }
        $turns = EntityTurns::of($unitOfWork);
        $turns->loading[spl_object_id($proxy)] = true;
        try {
            // Another task's query may fill it meanwhile. If this initializer threw, PHP would empty it again.
            $entity = Standing::canWait() ? Standing::finish($call->proceed(...)) : $call->proceed();
        } finally {
            unset($turns->loading[spl_object_id($proxy)]);
        }
        $entity === null || $turns->authors->watch($proxy);
        return $entity;
    }

    /** ORM 2 calls its proxy loaded before it sends the query. This keeps it lazy until the row is there. */
    private static function legacyProxy(Call $call, object $proxy): mixed
    {
        [$persister, $identifier] = [$call->object, $call->argument(0)];
        $load = static fn(object $proxy): ?object => Lock::with($proxy, static function () use (
            $persister,
            $identifier,
            $proxy,
        ): ?object {
            if (!$proxy->__isInitialized() && $persister->loadById($identifier) === null) {
                return null;
            }
            $proxy->__setInitializer(null);
            $proxy->__setCloner(null);
            return $proxy;
        });
        $class = $persister->getClassMetadata();
        $proxy->__setInitialized(false);
        $proxy->__setInitializer(
            static fn(object $proxy): object => (
                $load($proxy) ?? throw EntityNotFoundException::fromClassNameAndIdentifier($class->name, $identifier)
            ),
        );
        $proxy->__setCloner(static function (object $clone) use ($proxy, $class): void {
            $proxy->__load();
            $clone->__setInitialized(true);
            $clone->__setInitializer(null);
            foreach (array_keys($class->fieldMappings + $class->associationMappings) as $field) {
                $class->setFieldValue($clone, $field, $class->getFieldValue($proxy, $field));
            }
        });
        foreach (array_keys($proxy->__getLazyProperties()) as $property) {
            unset($proxy->{$property});
        }
        return $load($proxy);
    }

    private static function awaitQuiet(Call $call): void
    {
        $turns = self::turns($call);
        $turns?->waits->while(Goal::Read, $turns->isBusy(...));
    }
}
