<?php

declare(strict_types=1);

namespace Scheduler\Rules\Doctrine;

use BackedEnum;
use Closure;
use Doctrine\ORM\PersistentCollection;
use ReflectionClass;
use Scheduler\Rules\Members;

/** The entities of a unit of work at one moment, by their ids. Looking at them loads nothing, and never waits. */
final class EntityGraph
{
    private const SCHEDULES = ['entityInsertions', 'entityDeletions', 'orphanRemovals'];

    private readonly object $unitOfWork;

    /** @var array<int, object> Those that are loaded or new. */
    private array $entities = [];

    /** @var array<int, object> */
    private array $changed = [];

    /** @var array<int, array<int, true>> The numbers of each changed entity's authors, where any are known. */
    private array $authors = [];

    public function __construct(
        private readonly EntityTurns $turns,
    ) {
        $this->unitOfWork = $turns->unitOfWork();
        $originals = $this->get('originalEntityData');
        foreach (array_merge(...array_map(array_values(...), array_values($this->get('identityMap')))) as $entity) {
            $id = spl_object_id($entity);
            if (($originals[$id] ?? []) !== [] && !self::isLazy($entity) && !isset($turns->loading[$id])) {
                $this->entities[$id] = $entity;
                if ($this->differs($entity, $originals[$id])) {
                    $this->changed[$id] = $entity;
                }
            }
        }
        $this->entities += $this->get('entityInsertions');
        foreach (self::SCHEDULES as $schedule) {
            $this->changed += $this->get($schedule);
        }
        foreach ($this->get('collectionDeletions') as $collection) {
            $this->changed[spl_object_id($collection->getOwner())] = $collection->getOwner();
        }
        foreach (array_filter(array_map($turns->authors->of(...), $this->changed)) as $id => $numbers) {
            $this->authors[$id] = array_fill_keys($numbers, true);
        }
    }

    /** @return array<int, object> With the changes that have no known author, where these tasks can reach them. */
    public function changedBy(Participant ...$participants): array
    {
        $live = array_filter($participants, static fn(Participant $it): bool => !$it->hasEnded());
        $anonymous = array_diff_key($this->changed, $this->authors);
        return (
            $this->writtenBy(...$participants)
            + ($anonymous === [] ? [] : array_intersect_key($anonymous, $this->withinReach(...$live)))
        );
    }

    /** @return array<int, object> */
    public function writtenBy(Participant ...$participants): array
    {
        $numbers = array_flip(array_column($participants, 'number'));
        $isTheirs = static fn(array $authors): bool => array_intersect_key($authors, $numbers) !== [];
        return array_intersect_key($this->changed, array_filter($this->authors, $isTheirs));
    }

    /** @return array<int, true> The numbers of all who have changes. */
    public function authors(): array
    {
        return array_replace([], ...$this->authors);
    }

    /** @return array<int, object> What only these tasks have changed, and no other change refers to. */
    public function changedOnlyBy(Participant ...$others): array
    {
        $numbers = array_flip(array_column($others, 'number'));
        $isShared = static fn(array $authors): bool => array_diff_key($authors, $numbers) !== [];
        $theirs = array_diff_key(
            $this->changedBy(...$others),
            array_filter($this->authors, $isShared),
            $this->changedBy($this->turns->participants->me()),
        );
        $new = $this->get('entityInsertions');
        for (
            $pending = array_diff_key(array_intersect_key($this->changed, $this->entities), $theirs);
            $theirs !== [] && $pending !== [];
        ) {
            foreach ($this->neighbours(array_pop($pending), onlyOwned: true) as $neighbour) {
                $id = spl_object_id($neighbour);
                if (isset($theirs[$id], $new[$id])) {
                    unset($theirs[$id]);
                    $pending[$id] = $neighbour;
                }
            }
        }
        return $theirs;
    }

    /** @return array<int, mixed> The entities that these tasks may hold, or can reach by associations. */
    public function withinReach(Participant ...$participants): array
    {
        $inherits = max([0, ...array_column($participants, 'inherits')]);
        $seen = array_filter(
            $this->turns->participants->inheritedSince,
            static fn(int $since): bool => $since <= $inherits,
        );
        foreach ($participants as $participant) {
            $seen += $participant->obtained;
        }
        $pending = array_values(array_intersect_key($this->entities, $seen));
        while ($pending !== []) {
            foreach ($this->neighbours(array_pop($pending)) as $neighbour) {
                $id = spl_object_id($neighbour);
                if (!isset($seen[$id]) && isset($this->entities[$id])) {
                    $pending[] = $neighbour;
                }
                $seen[$id] = true;
            }
        }
        return $seen;
    }

    /**
     * Runs a flush that leaves these entities' changes for a later one.
     *
     * @param array<int, mixed> $entities
     */
    public static function flushWithout(object $unitOfWork, array $entities, Closure $flush): mixed
    {
        $readOnly = Members::get($unitOfWork, 'readOnlyObjects');
        Members::set($unitOfWork, 'readOnlyObjects', $readOnly + array_fill_keys(array_keys($entities), true));
        $aside = array_fill_keys(self::SCHEDULES, $entities);
        $aside['collectionDeletions'] = array_filter(
            Members::get($unitOfWork, 'collectionDeletions'),
            static fn(object $collection): bool => isset($entities[spl_object_id($collection->getOwner())]),
        );
        foreach ($aside as $schedule => $keys) {
            $scheduled = Members::get($unitOfWork, $schedule);
            $aside[$schedule] = array_intersect_key($scheduled, $keys);
            Members::set($unitOfWork, $schedule, array_diff_key($scheduled, $keys));
        }
        $aside['scheduledForSynchronization'] = array_map(
            static fn(array $ofClass): array => array_intersect_key($ofClass, $entities),
            Members::get($unitOfWork, 'scheduledForSynchronization'),
        );
        try {
            return $flush();
        } finally {
            $hidden = array_diff_key($entities, $readOnly);
            Members::set(
                $unitOfWork,
                'readOnlyObjects',
                array_diff_key(Members::get($unitOfWork, 'readOnlyObjects'), $hidden),
            );
            // A flush that fails closes the manager, and nothing is scheduled any more.
            foreach (Members::get($unitOfWork, 'em')->isOpen() ? $aside : [] as $schedule => $entries) {
                Members::set($unitOfWork, $schedule, $entries + Members::get($unitOfWork, $schedule));
            }
        }
    }

    private function get(string $property): array
    {
        return Members::get($this->unitOfWork, $property);
    }

    private function metadata(object $entity): object
    {
        return $this->turns->entityManager()->getClassMetadata($entity::class);
    }

    private static function isLazy(object $entity): bool
    {
        return \PHP_VERSION_ID >= 80_400 && (new ReflectionClass($entity))->isUninitializedLazyObject($entity);
    }

    private function differs(object $entity, array $original): bool
    {
        $class = $this->metadata($entity);
        $plain = static fn(mixed $value): mixed => $value instanceof BackedEnum ? $value->value : $value;
        foreach (array_intersect_key(
            $original,
            $class->fieldMappings + $class->associationMappings,
        ) as $field => $before) {
            $value = $class->getFieldValue($entity, $field);
            if ($plain($value) !== $plain($before)) {
                return true;
            }
        }
        foreach (array_keys($class->associationMappings) as $field) {
            $value = $class->getFieldValue($entity, $field);
            if ($value instanceof PersistentCollection && $value->isDirty()) {
                return true;
            }
        }
        return false;
    }

    /** @return iterable<object> */
    private function neighbours(object $entity, bool $onlyOwned = false): iterable
    {
        $class = $this->metadata($entity);
        foreach (self::isLazy($entity) ? [] : array_keys($class->associationMappings) as $field) {
            $value = $onlyOwned && $class->isAssociationInverseSide($field)
                ? null
                : $class->getFieldValue($entity, $field);
            if ($value !== null && $class->isCollectionValuedAssociation($field)) {
                yield from $value instanceof PersistentCollection ? $value->unwrap() : $value;
            } elseif ($value !== null) {
                yield $value;
            }
        }
    }
}
