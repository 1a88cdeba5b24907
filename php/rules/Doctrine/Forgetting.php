<?php

declare(strict_types=1);

namespace Scheduler\Rules\Doctrine;

use Error;
use Scheduler\Rules\Call;
use WeakMap;

/** The calls that detach entities or drop their changes wait for the tasks that may hold those entities. */
final class Forgetting
{
    /** @var ?WeakMap<object, list<Participant>> By connection: the users of a manager that was closed, and may be reset. */
    private static ?WeakMap $evicted = null;

    private readonly Participant $me;

    public function __construct(
        private readonly EntityTurns $turns,
    ) {
        $this->me = $turns->participants->me();
    }

    public function clear(Call $call): mixed
    {
        $turns = $this->turns;
        $isBlocked = fn(): bool => $turns->isBusy() || $turns->isClaimed() || $this->holders() !== [];
        if (!$this->me->isClosing && !$turns->waits->while(Goal::Forget, $isBlocked)) {
            $graph = new EntityGraph($turns);
            foreach ($this->holders() as $other) {
                if ($other->isQueued() && $graph->changedBy($other) !== []) {
                    $other->lose("{$this->me->name()} had to clear the entity manager");
                }
            }
        }
        $this->me->loss = null;
        return $turns->workNow(static function () use ($call, $turns): mixed {
            $result = $call->proceed();
            $turns->participants->forgetAllBut($turns->managed());
            return $result;
        });
    }

    /** refresh() and detach() drop one entity's changes. */
    public function forget(Call $call): mixed
    {
        $turns = $this->turns;
        $entity = array_values($call->arguments)[0];
        $id = spl_object_id($entity);
        $isShared = function () use ($turns, $id): bool {
            $holders = $this->holders();
            return $holders !== [] && isset((new EntityGraph($turns))->withinReach(...$holders)[$id]);
        };
        if (!$this->me->isWorking) {
            $turns->waits->while(
                Goal::Forget,
                static fn(): bool => $turns->isBusy() || $turns->isClaimed() || $isShared(),
            );
        }
        $result = $turns->workNow($call->proceed(...));
        $turns->authors->forget($entity);
        return $result;
    }

    /** Once the manager is reset, the others' flushes would find nothing to write, and say nothing. */
    public function close(Call $call): mixed
    {
        $graph = new EntityGraph($this->turns);
        $evicted = array_filter(
            $this->turns->participants->others(),
            static fn(Participant $it): bool => $it->obtained !== [] || $graph->changedBy($it) !== [],
        );
        foreach ($evicted as $other) {
            $other->lose("a failure in {$this->me->name()} closed the entity manager");
        }
        self::$evicted ??= new WeakMap();
        self::$evicted[$call->object->getConnection()] = array_values($evicted);
        $this->me->isClosing = true;
        try {
            return $call->proceed();
        } finally {
            $this->me->isClosing = false;
        }
    }

    public static function failIfLost(Participant $me, object $connection): void
    {
        foreach ([$me, ...(self::$evicted[$connection] ?? [])] as $participant) {
            if ($participant->loss !== null && $participant->isRunning()) {
                [$loss, $participant->loss] = [$participant->loss, null];
                throw new Error(
                    "Cannot flush: the changes of {$participant->name()} may be lost, because {$loss}. Load the entities again",
                );
            }
        }
    }

    /** @return list<Participant> The other tasks that may hold entities, or be about to, and are not dropping them. */
    private function holders(): array
    {
        $oldest = min([\PHP_INT_MAX, ...$this->turns->participants->inheritedSince]);
        $holds = static fn(Participant $it): bool => (
            $it->waitsTo !== Goal::Forget
            && ($it->hasQueried || $it->obtained !== [] || $it->inherits >= $oldest)
        );
        return array_values(array_filter($this->turns->participants->others(), $holds));
    }
}
