<?php

declare(strict_types=1);

namespace Scheduler\Internal\Guzzle;

use Closure;
use Scheduler\Deferred;
use Scheduler\TimeoutException;

/** Those who want to hear of one kind of change. Each looks for itself at what has changed. */
final class Waiters
{
    /** @var array<int, Closure(): void> */
    private array $listeners = [];

    /**
     * Runs $body, during which each change in $lists calls $listener.
     *
     * @param list<self> $lists
     */
    public static function listen(array $lists, Closure $listener, Closure $body): void
    {
        $id = spl_object_id($listener);
        foreach ($lists as $list) {
            $list->listeners[$id] = $listener;
        }
        try {
            $body();
        } finally {
            foreach ($lists as $list) {
                unset($list->listeners[$id]);
            }
        }
    }

    /** @param list<self> $lists */
    public static function park(array $lists, ?float $timeout = null): void
    {
        $change = new Deferred();
        $isWoken = false;
        $wake = static function () use ($change, &$isWoken): void {
            if (!$isWoken) {
                $isWoken = true;
                $change->resolve();
            }
        };
        try {
            self::listen($lists, $wake, static fn(): mixed => $change->await($timeout));
        } catch (TimeoutException) {
            return;
        }
    }

    public function isEmpty(): bool
    {
        return $this->listeners === [];
    }

    public function wakeAll(): void
    {
        foreach ($this->listeners as $listener) {
            $listener();
        }
    }

    public function wakeFirst(): void
    {
        if ($this->listeners !== []) {
            $this->listeners[array_key_first($this->listeners)]();
        }
    }
}
