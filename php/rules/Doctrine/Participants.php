<?php

declare(strict_types=1);

namespace Scheduler\Rules\Doctrine;

use Scheduler\Internal\Standing;
use Scheduler\Task;
use WeakMap;
use WeakReference;

/** The tasks that use one unit of work, or may have been given its entities when they were spawned. */
final class Participants
{
    /** @var array<int, int> For each entity that a new task may have been given, the spawn at which it first could. */
    public array $inheritedSince;

    /** @var WeakMap<Task, Participant> */
    private WeakMap $tasks;
    private readonly Participant $outside;
    private int $spawns = 1;

    /** @var array<int, true> The realms whose tasks may have been given entities. */
    private array $realms;

    /** @param array<int, mixed> $managed Here and below, its keys are the ids of the managed entities. */
    public function __construct(array $managed)
    {
        $this->tasks = new WeakMap();
        $this->realms = [Standing::realm() => true];
        $this->outside = new Participant(null, $this->spawns);
        $this->inheritedSince = array_fill_keys(array_keys($managed), $this->spawns);
    }

    public function isUsedIn(int $realm): bool
    {
        return isset($this->realms[$realm]);
    }

    public function join(Task $task, int $inherits): void
    {
        $this->tasks[$task] = new Participant(WeakReference::create($task), $inherits);
    }

    public function leave(Task $task): void
    {
        unset($this->tasks[$task]);
    }

    public function me(): Participant
    {
        $this->realms[Standing::realm()] = true;
        if (Standing::kinship() === null) {
            return $this->outside;
        }
        $task = Task::current();
        return $this->tasks[$task] ??= new Participant(WeakReference::create($task), 0);
    }

    /** @return list<Participant> Those that run beside the running task. */
    public function others(): array
    {
        $me = $this->me();
        $others = [];
        foreach ([[$this->outside], $this->tasks] as $participants) {
            foreach ($participants as $participant) {
                if ($participant !== $me && $participant->isConcurrent()) {
                    $others[] = $participant;
                }
            }
        }
        return $others;
    }

    /** Numbers the entities that the spawner may pass on: all but those that only other tasks have been given. */
    public function bequeath(array $managed): int
    {
        $new = array_diff_key($managed, $this->inheritedSince);
        if ($new !== []) {
            $mine = array_intersect_key($new, $this->me()->obtained);
            foreach ($this->others() as $other) {
                $new = array_diff_key($new, $other->obtained);
            }
            $this->inheritedSince += array_fill_keys(array_keys($new + $mine), ++$this->spawns);
        }
        return $this->spawns;
    }

    /** Call after clear(). */
    public function forgetAllBut(array $managed): void
    {
        $this->inheritedSince = array_intersect_key($this->inheritedSince, $managed);
        foreach ([[$this->outside], $this->tasks] as $participants) {
            foreach ($participants as $participant) {
                $participant->obtained = array_intersect_key($participant->obtained, $managed);
            }
        }
        $this->me()->hasQueried = false;
    }
}
