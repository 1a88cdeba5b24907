<?php

declare(strict_types=1);

namespace Scheduler\Rules\Doctrine;

use Closure;
use Scheduler\Internal\Standing;
use Scheduler\Rules\Call;
use Scheduler\Rules\Members;
use Scheduler\Task;
use WeakMap;
use WeakReference;

/**
 * Says when a task may use one unit of work.
 *
 * Queries overlap. Whatever changes the unit of work runs in one task at a time, and a transaction that has used it
 * keeps it until it ends.
 */
final class EntityTurns
{
    /** @var ?WeakMap<object, self> */
    private static ?WeakMap $all = null;

    public readonly Authors $authors;
    public readonly Participants $participants;
    public readonly Waits $waits;

    /** @var array<int, true> The proxies whose rows are on their way. */
    public array $loading = [];
    public int $flushes = 0;

    /** @var array<int, Participant> Those that are changing the unit of work. All but one wait for their children. */
    private array $working = [];

    /** @var array<int, Transaction> Those that have used the unit of work. */
    private array $claims = [];

    private function __construct(
        private readonly WeakReference $unitOfWork,
    ) {
        $this->authors = new Authors($this);
        $this->participants = new Participants($this->managed(), $this->authors);
        $this->waits = new Waits($this->participants);
    }

    public static function of(object $unitOfWork): self
    {
        if (self::$all === null) {
            self::$all = new WeakMap();
            Task::around(self::wrap(...));
        }
        return self::$all[$unitOfWork] ??= new self(WeakReference::create($unitOfWork));
    }

    /** Once the transaction has the connection, other tasks could no longer finish what they are changing. */
    public static function beforeTransaction(object $connection): void
    {
        foreach (self::all() as $turns) {
            if ($turns->entityManager()->getConnection() === $connection) {
                (new Flushing($turns))->beforeTransaction();
            }
        }
    }

    public static function afterTransaction(): void
    {
        foreach (self::all() as $turns) {
            $turns->waits->notify();
        }
    }

    public function unitOfWork(): object
    {
        return $this->unitOfWork->get();
    }

    public function entityManager(): object
    {
        return Members::get($this->unitOfWork(), 'em');
    }

    public function managed(): array
    {
        return Members::get($this->unitOfWork(), 'entityStates');
    }

    public function transactions(): Transactions
    {
        return Transactions::of($this->entityManager()->getConnection());
    }

    /** Call before a query. */
    public function enter(): void
    {
        $me = $this->participants->me();
        if (!$me->isWorking) {
            $this->waits->while(Goal::Read, $this->isClaimed(...));
            $this->claim();
        }
        $me->hasQueried = true;
        $this->participants->rest();
    }

    /** Runs $fn while no other task changes the unit of work. */
    public function work(Closure $fn): mixed
    {
        $me = $this->participants->me();
        if ($me->isWorking) {
            return $fn();
        }
        $this->waits->while(Goal::Read, fn(): bool => $this->isBusy() || $this->isClaimed());
        return $this->workNow($fn);
    }

    public function workNow(Closure $fn): mixed
    {
        $this->claim();
        $me = $this->participants->me();
        if ($me->isWorking) {
            return $fn();
        }
        $this->working[spl_object_id($me)] = $me;
        $me->isWorking = true;
        try {
            return $fn();
        } finally {
            $me->isWorking = false;
            unset($this->working[spl_object_id($me)]);
            $this->waits->notify();
        }
    }

    public function createEntity(Call $call): object
    {
        $entity = $this->work($call->proceed(...));
        $this->participants->me()->obtain($entity);
        $this->authors->watch($entity);
        return $entity;
    }

    /** Call when the running task has persisted or removed an entity, or changed a collection of it. */
    public function noteChange(?object $entity): void
    {
        $this->participants->me()->obtain($entity);
        $this->authors->note($entity);
    }

    public function isBusy(): bool
    {
        foreach ($this->working as $participant) {
            if ($participant !== $this->participants->me() && $participant->isConcurrent()) {
                return true;
            }
        }
        return false;
    }

    /** Whether a transaction that the running task is not in has the unit of work. */
    public function isClaimed(): bool
    {
        foreach ($this->claims as $id => $transaction) {
            if (!$transaction->isOpen()) {
                unset($this->claims[$id]);
            } elseif (!$transaction->encloses($this->transactions()->current())) {
                return true;
            }
        }
        return false;
    }

    /** @return list<self> Those that the running task's realm uses. A copy, because the caller may wait. */
    private static function all(): array
    {
        [$realm, $used] = [Standing::realm(), []];
        foreach (self::$all ?? [] as $turns) {
            if ($turns->participants->isUsedIn($realm)) {
                $used[] = $turns;
            }
        }
        return $used;
    }

    private static function wrap(callable $task): Closure
    {
        $inheritances = array_map(static fn(self $turns): array => [
            $turns,
            $turns->participants->bequeath($turns->managed()),
        ], self::all());
        return static function () use ($task, $inheritances): mixed {
            $me = Task::current();
            foreach ($inheritances as [$turns, $inherits]) {
                $turns->participants->join($me, $inherits);
            }
            $hasFailed = true;
            try {
                $result = $task();
                $hasFailed = false;
                return $result;
            } finally {
                foreach (self::all() as $turns) {
                    $turns->participants->leave($me, $hasFailed);
                    $turns->waits->notify();
                }
            }
        };
    }

    private function claim(): void
    {
        $transaction = $this->transactions()->current();
        if ($transaction !== null && !$transaction->isOpenToAll()) {
            $this->claims[spl_object_id($transaction)] = $transaction;
        }
    }
}
