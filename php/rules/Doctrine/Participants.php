<?php

declare(strict_types=1);

namespace Scheduler\Rules\Doctrine;

use Scheduler\Internal\Standing;
use Scheduler\Internal\Writes;
use Scheduler\Task;
use WeakMap;

/** The tasks that use one unit of work, or may have been given its entities when they were spawned. */
final class Participants
{
    /** @var array<int, int> For each entity that a new task may have been given, the spawn at which it first could. */
    public array $inheritedSince;

    /** @var WeakMap<Task, Participant> */
    private WeakMap $tasks;
    private readonly Participant $outside;

    /** @var array<int, Participant> By their numbers: the live tasks, and those that have left changes behind. */
    private array $known = [];
    private int $unstarted = 0;
    private int $spawns = 1;

    /** @var array<int, true> The realms whose tasks may have been given entities. */
    private array $realms;

    /** @param array<int, mixed> $managed Here and below, its keys are the ids of the managed entities. */
    public function __construct(
        array $managed,
        private readonly Authors $authors,
    ) {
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
        $this->unstarted--;
        if (Standing::kinship() !== 'background') {
            $this->add($task, $inherits);
        }
    }

    public function leave(Task $task, bool $hasFailed): void
    {
        $me = $this->tasks[$task] ?? null;
        unset($this->tasks[$task]);
        if ($me !== null && Writes::hasWritten()) {
            [$me->hasFailed, $me->obtained] = [$hasFailed, []];
        } elseif ($me !== null) {
            unset($this->known[$me->number]);
        }
    }

    /**
     * @param array<int, true> $authors The numbers of those that still have changes. The others are forgotten.
     * @return list<Participant>
     */
    public function ended(array $authors): array
    {
        $ended = array_filter($this->known, static fn(Participant $it): bool => $it->hasEnded());
        $this->known = array_diff_key($this->known, array_diff_key($ended, $authors));
        return array_values(array_intersect_key($ended, $authors));
    }

    /** Watching costs time at every switch, so it ends when the code that spawned the tasks is alone again. */
    public function rest(): void
    {
        if ($this->unstarted > 0 || !$this->authors->isWatching() || $this->me()->ancestry !== []) {
            return;
        }
        foreach ($this->tasks as $participant) {
            if ($participant->ancestry !== [] && !$participant->hasEnded()) {
                return;
            }
        }
        $this->authors->stop();
        $this->ended([]);
    }

    public function me(): Participant
    {
        $this->realms[Standing::realm()] = true;
        if (Standing::kinship() === null) {
            return $this->outside;
        }
        $task = Task::current();
        return $this->tasks[$task] ?? $this->add($task, 0);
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
        $this->unstarted++;
        $this->authors->start();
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
        $this->rest();
    }

    private function add(Task $task, int $inherits): Participant
    {
        $this->tasks[$task] = $me = Participant::ofRunningTask($inherits);
        if ($me->ancestry !== [] && !$this->authors->isWatching()) {
            $this->authors->start($this->others());
        }
        return $this->known[$me->number] = $me;
    }
}
