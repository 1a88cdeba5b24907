<?php

declare(strict_types=1);

namespace Scheduler\Rules\Symfony;

use Scheduler\Isolation;
use Scheduler\Rules\Call;
use Scheduler\Rules\Cancellations;
use Scheduler\Rules\Members;
use Symfony\Component\Messenger\Stamp\ConsumedByWorkerStamp;
use Symfony\Component\Messenger\Stamp\DispatchAfterCurrentBusStamp;
use WeakMap;

/**
 * Gives each dispatch its own queue of the messages that wait for it, in a copy of the middleware.
 *
 * Isolating the queue would lose what a handler's child tasks add to it.
 */
final class Dispatches
{
    private const IS_RUNNING = 'isRootDispatchCallRunning';

    /** @var ?WeakMap<object, self|false> By the middleware. False for its copies. */
    private static ?WeakMap $all = null;

    /** @var list<object> The copies whose dispatches the running task is inside, the innermost first. */
    private array $enclosing = [];

    public static function adopt(object $middleware): void
    {
        self::$all ??= new WeakMap();
        if (isset(self::$all[$middleware])) {
            return;
        }
        self::$all[$middleware] = $dispatches = new self();
        $dispatches->enclosing = Members::get($middleware, self::IS_RUNNING) ? [$middleware] : [];
        Isolation::properties($dispatches, 'enclosing');
    }

    public static function handle(Call $call): mixed
    {
        $dispatches = self::$all[$call->object] ?? false;
        return $dispatches === false ? $call->proceed() : $dispatches->run($call, ...array_values($call->arguments));
    }

    /** A worker needs the wrapped failure, which says which handlers have finished. */
    public static function unwrapCancellation(Call $call): mixed
    {
        $isConsumed = array_values($call->arguments)[0]->last(ConsumedByWorkerStamp::class) !== null;
        return $isConsumed ? $call->proceed() : Cancellations::unwrap($call);
    }

    private function run(Call $call, object $envelope, object $stack): object
    {
        $outer = $this->innermost();
        if ($outer !== null && $envelope->last(DispatchAfterCurrentBusStamp::class) !== null) {
            return $outer === $call->object ? $call->proceed() : $outer->handle($envelope, $stack);
        }
        $copy = clone $call->object;
        Members::set($copy, 'queue', []);
        Members::set($copy, self::IS_RUNNING, $outer !== null);
        self::$all[$copy] = false;
        $enclosing = $this->enclosing;
        $this->enclosing = [$copy, ...$enclosing];
        try {
            return $copy->handle($envelope, $stack);
        } finally {
            $this->enclosing = $enclosing;
            Members::set($copy, self::IS_RUNNING, false);
            $this->passOn(Members::get($copy, 'queue'));
        }
    }

    /** A detached task may outlive the dispatch that spawned it, and then its messages have nothing to wait for. */
    private function passOn(array $queue): void
    {
        $outer = $this->innermost();
        if ($outer !== null) {
            Members::set($outer, 'queue', [...Members::get($outer, 'queue'), ...$queue]);
            return;
        }
        foreach ($queue as $queued) {
            $queued->getStack()->next()->handle($queued->getEnvelope(), $queued->getStack());
        }
    }

    private function innermost(): ?object
    {
        foreach ($this->enclosing as $copy) {
            if (Members::get($copy, self::IS_RUNNING)) {
                return $copy;
            }
        }
        return null;
    }
}
