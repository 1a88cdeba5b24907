<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use ArrayObject;
use Iterator;
use Scheduler\Rules\Members;
use WeakMap;

/** Stands in for the list of Event::defer(), so that children add to their caller's. */
final class DeferredEvents extends ArrayObject
{
    /** @var ?WeakMap<object, true> */
    private static ?WeakMap $dispatchers = null;

    private bool $isDispatched = false;

    /** @param list<list<mixed>> $events */
    private function __construct(
        private readonly object $dispatcher,
        array $events,
    ) {
        parent::__construct($events);
    }

    public static function watch(object $dispatcher): void
    {
        if (self::$dispatchers === null) {
            self::$dispatchers = new WeakMap();
            Own::on('spawn', self::shareAll(...));
        }
        self::$dispatchers[$dispatcher] = true;
    }

    public function getIterator(): Iterator
    {
        $this->isDispatched = true;
        return parent::getIterator();
    }

    /** A task that outlives the call of defer() dispatches its events at once. */
    public function offsetSet(mixed $key, mixed $value): void
    {
        if (!$this->isDispatched) {
            parent::offsetSet($key, $value);
            return;
        }
        Members::set($this->dispatcher, 'deferringEvents', false);
        $this->dispatcher->dispatch(...$value);
    }

    private static function shareAll(): void
    {
        foreach (self::$dispatchers as $dispatcher => $_) {
            if (
                Members::get($dispatcher, 'deferringEvents')
                && \is_array($events = Members::get($dispatcher, 'deferredEvents'))
            ) {
                Members::set($dispatcher, 'deferredEvents', new self($dispatcher, $events));
            }
        }
    }
}
