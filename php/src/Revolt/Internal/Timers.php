<?php

declare(strict_types=1);

namespace Scheduler\Revolt\Internal;

use Closure;
use Scheduler;
use Scheduler\Task;
use SplMinHeap;

/**
 * Active timers in firing order. One task sleeps for all of them, so a timer costs no stack.
 *
 * @internal
 */
final class Timers
{
    /** Stale heap entries that are tolerated on top of one for each live timer. */
    private const SLACK = 64;

    /** @var SplMinHeap<array{float, int}> Deadline and serial. Removed timers leave their entries behind. */
    private SplMinHeap $heap;

    /** @var array<int, Callback> By serial. */
    private array $live = [];

    /** @var array<string, int> By callback id. */
    private array $serials = [];

    private int $nextSerial = 0;

    /** @var ?Task<null> */
    private ?Task $alarm = null;

    private float $alarmDeadline = INF;

    /** @param Closure(): void $wake */
    public function __construct(
        private readonly Scheduler $scheduler,
        private readonly Closure $wake,
    ) {
        $this->heap = new SplMinHeap();
    }

    public function add(Callback $timer): void
    {
        $serial = $this->nextSerial++;
        $this->live[$serial] = $timer;
        $this->serials[$timer->id] = $serial;
        $this->heap->insert([$timer->deadline, $serial]);
    }

    public function remove(Callback $timer): void
    {
        unset($this->live[$this->serials[$timer->id] ?? -1], $this->serials[$timer->id]);
        // A heap never gives back the room that it has grown to.
        if ($this->live === [] || count($this->heap) > ((2 * count($this->live)) + self::SLACK)) {
            $this->heap = new SplMinHeap();
            foreach ($this->live as $serial => $remaining) {
                $this->heap->insert([$remaining->deadline, $serial]);
            }
        }
    }

    /** @return list<Callback> */
    public function takeDue(): array
    {
        $due = [];
        $now = $this->scheduler->now();
        while (($timer = $this->first()) !== null && $timer->deadline <= $now) {
            $due[] = $timer;
            $this->remove($timer);
        }

        return $due;
    }

    /** Has the loop woken by the first deadline. An alarm that is too early only costs an empty tick. */
    public function setAlarm(): void
    {
        $deadline = $this->first()->deadline ?? INF;
        if ($this->alarm?->isDone() === false && $this->alarmDeadline <= $deadline && $deadline !== INF) {
            return;
        }

        $this->alarm?->cancel();
        $this->alarmDeadline = $deadline;
        $this->alarm = $deadline === INF ? null : $this->scheduler->spawn($this->ring(...), name: 'revolt timers');
    }

    private function ring(): null
    {
        $this->scheduler->sleep(max(0.0, $this->alarmDeadline - $this->scheduler->now()));
        ($this->wake)();

        return null;
    }

    private function first(): ?Callback
    {
        while (!$this->heap->isEmpty()) {
            $timer = $this->live[$this->heap->top()[1]] ?? null;
            if ($timer !== null) {
                return $timer;
            }

            $this->heap->extract();
        }

        return null;
    }
}
