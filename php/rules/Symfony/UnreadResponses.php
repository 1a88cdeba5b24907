<?php

declare(strict_types=1);

namespace Scheduler\Rules\Symfony;

use Closure;
use Scheduler\CancelledError;
use Scheduler\Internal\Standing;
use Scheduler\Rules\Members;
use Scheduler\Task;
use Symfony\Component\HttpClient\Response\AsyncResponse;
use Symfony\Component\HttpClient\Response\TraceableResponse;
use WeakMap;

/**
 * Keeps the wait for a response's headers within the deadline of the code that asked for it.
 *
 * The destructor of an unread response waits for them, wherever it happens to run. So a task waits for its own before
 * it ends, and stopped code cancels them.
 */
final class UnreadResponses
{
    /** How long a wait that no deadline can cut may last, in seconds. */
    private const SLICE = 0.01;

    /** @var ?WeakMap<Task, WeakMap<object, true>> */
    private static ?WeakMap $byTask = null;

    /** @var ?WeakMap<object, true> Those that clean-up code asked for, which have the grace period to finish. */
    private static ?WeakMap $ofCleanUp = null;

    public static function watchTasks(): void
    {
        if (self::$byTask === null) {
            self::$byTask = new WeakMap();
            Task::around(static fn(callable $task): Closure => static fn(): mixed => self::run($task));
        }
    }

    public static function add(object $response): void
    {
        self::watchTasks();
        $task = Task::current();
        if ($task === null) {
            return;
        }
        self::$byTask[$task] ??= new WeakMap();
        self::$byTask[$task][$response] = true;
        if (Standing::isCleaningUp()) {
            self::$ofCleanUp ??= new WeakMap();
            self::$ofCleanUp[$response] = true;
        }
    }

    /** Runs before the destructor. */
    public static function drop(object $response): void
    {
        if (Task::current() === null || isset(self::$ofCleanUp[$response]) || !self::isUnread($response)) {
            return;
        }
        // Where PHP forbids a switch, no deadline reaches the destructor's own wait.
        if (Standing::isStopping() || !Standing::canWait() && !self::awaitHeaders($response)) {
            $response->cancel();
        }
    }

    public static function dropDecorated(object $decorator): void
    {
        $response = $decorator;
        while ($response instanceof AsyncResponse || $response instanceof TraceableResponse) {
            $response = Members::get($response, 'response');
        }
        if (Members::has($response, 'multi') && $decorator->getInfo('error') === null) {
            self::drop($response);
            if ($response->getInfo('canceled')) {
                $decorator->cancel();
            }
        }
    }

    private static function run(callable $body): mixed
    {
        try {
            $result = $body();
            foreach (self::unread() as $response) {
                self::awaitHeaders($response);
            }
            return $result;
        } catch (CancelledError $cancellation) {
            foreach (self::unread() as $response) {
                $response->cancel();
            }
            throw $cancellation;
        }
    }

    /** @return list<object> The running task's. */
    private static function unread(): array
    {
        $unread = [];
        foreach (self::$byTask[Task::current()] ?? [] as $response => $_) {
            if (self::isUnread($response)) {
                $unread[] = $response;
            }
        }
        return $unread;
    }

    /** A response that the server pushed has no timeout, and nobody waits for it. */
    private static function isUnread(object $response): bool
    {
        return (
            Members::get($response, 'initializer') !== null
            && Members::get($response, 'timeout') !== null
            && $response->getInfo('error') === null
        );
    }

    /**
     * Consumes nothing, so whoever reads the response still gets its status or its error.
     *
     * @return bool False if the running code is stopped where it cannot be interrupted.
     */
    private static function awaitHeaders(object $response): bool
    {
        [$multi, $id] = [Members::get($response, 'multi'), Members::get($response, 'id')];
        $giveUpAt = hrtime(true) + (Members::get($response, 'timeout') * 1e9);
        $canWait = Standing::canWait();
        while (!self::hasAnswer($response, $multi, $id) && hrtime(true) < $giveUpAt) {
            if (!$canWait && Standing::isStopping()) {
                return false;
            }
            self::perform($response, $multi, [$id => $response]);
            if (
                !self::hasAnswer($response, $multi, $id)
                && Members::invoke($response, 'select', $multi, $canWait ? 1.0 : self::SLICE) === -1
            ) {
                usleep(500);
            }
        }
        return true;
    }

    /** Older versions take the responses by reference. */
    private static function perform(object $response, object $multi, array $responses): void
    {
        Closure::bind(static fn() => $response::perform($multi, $responses), null, $response::class)();
        // The native client keeps whatever stopped its connect for the response's reader.
        foreach ($multi->handlesActivity[array_key_first($responses)] ?? [] as $event) {
            if ($event instanceof CancelledError) {
                throw $event;
            }
        }
    }

    private static function hasAnswer(object $response, object $multi, int|string $id): bool
    {
        return isset($multi->handlesActivity[$id]) || !self::isUnread($response);
    }
}
