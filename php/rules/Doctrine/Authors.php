<?php

declare(strict_types=1);

namespace Scheduler\Rules\Doctrine;

use Closure;
use Scheduler\Internal\Writes;
use Scheduler\Rules\Members;
use WeakMap;

/** Knows which tasks have changed each entity since its last flush, for as long as tasks use the unit of work. */
final class Authors
{
    /** @var ?WeakMap<object, list<object>> Each watched entity's embeddables. Null while nothing is watched. */
    private ?WeakMap $watched = null;

    public function __construct(
        private readonly EntityTurns $turns,
    ) {}

    /** @param list<Participant> $earlier Those that may have changed their entities already. */
    public function start(array $earlier = []): void
    {
        if ($this->watched !== null) {
            return;
        }
        $this->watched = new WeakMap();
        foreach ($this->entities() as $id => $entity) {
            $this->watch($entity);
            foreach ($earlier as $participant) {
                isset($participant->obtained[$id]) && Writes::note($entity, $participant->number);
            }
        }
    }

    public function isWatching(): bool
    {
        return $this->watched !== null;
    }

    public function stop(): void
    {
        foreach ($this->watched ?? [] as $entity => $parts) {
            array_map(Writes::unwatch(...), [$entity, ...$parts]);
        }
        $this->watched = null;
    }

    /** Call when an entity has been loaded. */
    public function watch(object $entity): void
    {
        if ($this->watched !== null && !isset($this->watched[$entity])) {
            $this->forget($entity);
        }
    }

    /** For a change that is not in the entity's own properties. */
    public function note(?object $entity): void
    {
        if ($this->watched !== null && $entity !== null) {
            $this->watch($entity);
            Writes::note($entity, Writes::writer());
        }
    }

    /** Call when its changes have been written or dropped. */
    public function forget(object $entity): void
    {
        // Looking at a proxy that another task is loading would wait for that task.
        if ($this->watched !== null && !isset($this->turns->loading[spl_object_id($entity)])) {
            $this->watched[$entity] = $this->embeddables($entity);
            array_map(Writes::watch(...), [$entity, ...$this->watched[$entity]]);
        }
    }

    /** @return list<int> */
    public function of(object $entity): array
    {
        $parts = $this->watched[$entity] ?? null;
        return $parts === null ? [] : array_merge(...array_map(Writes::writers(...), [$entity, ...$parts]));
    }

    /**
     * Afterwards an entity's only authors are the tasks that changed it while the flush was waiting.
     *
     * @param array<int, mixed> $except The entities that it leaves out.
     */
    public function aroundFlush(array $except, Closure $flush): mixed
    {
        $written = fn(): array => $this->watched === null ? [] : array_diff_key($this->entities(), $except);
        foreach ($written() as $entity) {
            $this->of($entity) === [] || $this->forget($entity);
        }
        try {
            return $flush();
        } finally {
            foreach ($written() as $entity) {
                $authors = $this->of($entity);
                $authors === [] ? $this->watch($entity) : $this->forget($entity);
                foreach (array_diff($authors, [Writes::writer()]) as $other) {
                    Writes::note($entity, $other);
                }
            }
        }
    }

    /** @return array<int, object> Those that are loaded or new, by their ids. */
    private function entities(): array
    {
        $unitOfWork = $this->turns->unitOfWork();
        $entities = Members::get($unitOfWork, 'entityInsertions');
        $originals = Members::get($unitOfWork, 'originalEntityData');
        foreach (Members::get($unitOfWork, 'identityMap') as $ofClass) {
            foreach ($ofClass as $entity) {
                $id = spl_object_id($entity);
                ($originals[$id] ?? []) === [] || ($entities[$id] = $entity);
            }
        }
        return $entities;
    }

    /** @return list<object> */
    private function embeddables(object $entity): array
    {
        $parts = [];
        foreach (array_keys(
            $this->turns->entityManager()->getClassMetadata($entity::class)->embeddedClasses,
        ) as $path) {
            $part = $entity;
            foreach (explode('.', $path) as $name) {
                $part = $part === null ? null : self::peek($part, $name);
            }
            $parts[] = $part;
        }
        return array_values(array_filter($parts));
    }

    /** Loads nothing, and takes an uninitialized property for null. */
    private static function peek(object $owner, string $name): ?object
    {
        foreach (get_mangled_object_vars($owner) as $key => $value) {
            if ($key === $name || str_ends_with((string) $key, "\0{$name}")) {
                return $value;
            }
        }
        return null;
    }
}
