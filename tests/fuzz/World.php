<?php

declare(strict_types=1);

use Scheduler\AggregateException;
use Scheduler\Channel;
use Scheduler\DeadlockError;
use Scheduler\Deferred;
use Scheduler\Pool;
use Scheduler\Scope;
use Scheduler\Semaphore;
use Scheduler\Task;
use Scheduler\TaskLocal;

require_once __DIR__ . '/../support/core.php';
require_once __DIR__ . '/Group.php';

/** An exception that nobody has to observe. */
final class Noise extends Exception {}

/** A program that keeps its promises prints nothing. */
function check(bool $kept, string $complaint): void
{
    if (!$kept) {
        file_put_contents('php://stderr', "broken promise: {$complaint}\n");
    }
}

/**
 * The objects that a generated program shares, and the books that show a promise broken.
 *
 * @mago-expect lint:too-many-methods,too-many-properties -- one word of the grammar each
 */
final class World
{
    private const PERMITS = [1, 2];

    public array $schedulers = [];
    public array $tasks = [null, null, null, null];
    public array $channels = [];
    public array $deferreds = [];
    public array $pools = [];
    public array $fibers = [null, null];
    public array $generators = [null, null];
    public array $kept = [];
    public ?Scope $scope = null;

    private array $semaphores = [];
    private array $streams = [];
    private TaskLocal $local;
    private WeakMap $everyScheduler;
    private WeakMap $ownFibers;
    private int $serial = 0;
    private int $runningBodies = 0;
    private array $holders = [0, 0];

    /** By the value's number: its channel's slot once its send returned, and whether it arrived. */
    private array $sent = [];
    private array $arrived = [];
    private array $unobservedFailures = [];

    public function __construct()
    {
        $this->everyScheduler = new WeakMap();
        $this->ownFibers = new WeakMap();
        $this->local = new TaskLocal();
        foreach ([0, 1] as $slot) {
            $this->replaceScheduler($slot, true, 0.002);
            $this->replaceChannel($slot, $slot * 2);
            $this->replacePool($slot, $slot + 1, static fn() => null, null, null);
            $this->deferreds[$slot] = new Deferred();
            $this->semaphores[$slot] = new Semaphore(self::PERMITS[$slot]);
        }
        spl_autoload_register(function (string $class): void {
            $this->sleep(0.0005);
            class_alias(Noise::class, $class);
        });
    }

    public function __get(string $name): string
    {
        $this->sleep(0.0005);

        return $name;
    }

    public function attempt(Closure $code): void
    {
        try {
            $code();
        } catch (Throwable $error) {
            $this->caught($error);
        }
    }

    public function fail(): never
    {
        $this->unobservedFailures[++$this->serial] = true;

        throw new Failure("number {$this->serial}", $this->serial);
    }

    public function observe(?Throwable $error): void
    {
        for (; $error !== null; $error = $error->getPrevious()) {
            check(!str_contains($error->getMessage(), 'panic'), $error->getMessage());
            if ($error instanceof Failure) {
                unset($this->unobservedFailures[$error->getCode()]);
            }
            if ($error instanceof AggregateException) {
                array_map($this->observe(...), $error->errors());
            }
        }
    }

    public function caught(Throwable &$error): void
    {
        $this->observe($error);
        $error = null;
    }

    /** @param array<Task> $tasks */
    public function settled(array $tasks): void
    {
        foreach ($tasks as $task) {
            check($task->isDone(), 'settle() returned an unfinished task');
            $this->observe($task->error());
        }
    }

    public function body(Closure $body): Closure
    {
        $started = false;

        return function () use ($body, &$started): mixed {
            check(!$started, 'a task started twice');
            $started = true;
            [$task, $fiber] = [Task::current()->name(), spl_object_id(Fiber::getCurrent())];
            $this->runningBodies++;
            try {
                $result = $body();
                check(Task::current()?->name() === $task, 'Task::current() changed');
                check(spl_object_id(Fiber::getCurrent()) === $fiber, 'Fiber::getCurrent() changed');

                return $result;
            } finally {
                $this->runningBodies--;
            }
        };
    }

    public function group(Closure $call): void
    {
        $group = new Group($this);
        try {
            $call($group);
        } catch (Throwable $error) {
            // Only a deadlock can leave children behind: those that a shield keeps from being cancelled.
            for ($cause = $error; $cause !== null; $cause = $cause->getPrevious()) {
                $cause instanceof DeadlockError && throw $error;
            }
            $group->end();

            throw $error;
        }
        $group->end();
    }

    public function replaceScheduler(int $slot, bool $hooks, float $grace): void
    {
        $scheduler = new Scheduler($this->observe(...), $hooks, $grace);
        $this->everyScheduler[$scheduler] = true;
        $this->schedulers[$slot] = $scheduler;
    }

    public function sleep(float $seconds): void
    {
        $scheduler = $this->schedulers[0];
        $start = $scheduler->now();
        $scheduler->sleep($seconds);
        check(($scheduler->now() - $start) >= ($seconds - 1e-6), 'a sleep ended early');
    }

    public function replaceChannel(int $slot, int $capacity): void
    {
        $this->channels[$slot] = new Channel($capacity);
    }

    public function send(int $slot, mixed $payload = null): void
    {
        [$channel, $number] = [$this->channels[$slot], ++$this->serial];
        try {
            $channel->send([$number, $payload]);
        } catch (Throwable $error) {
            check(!isset($this->arrived[$number]), 'a send threw, but its value arrived');

            throw $error;
        }
        $this->sent[$number] = WeakReference::create($channel);
    }

    public function received(array $value): void
    {
        check(!isset($this->arrived[$value[0]]), 'a value arrived twice');
        $this->arrived[$value[0]] = true;
    }

    public function withPermit(int $slot, Closure $body): void
    {
        $this->semaphores[$slot]->with(function () use ($slot, $body): void {
            check(++$this->holders[$slot] <= self::PERMITS[$slot], 'a permit was doubled');
            try {
                $body();
            } finally {
                $this->holders[$slot]--;
            }
        });
    }

    public function replacePool(int $slot, int $max, Closure $create, ?Closure $check, ?Closure $close): void
    {
        $this->pools[$slot] = new Pool(
            static fn() => (object) ['lent' => false, 'created' => $create()],
            $max,
            $check === null ? null : static fn(): bool => $check() ?? $max > 1,
            $close,
        );
    }

    public function borrow(int $slot, Closure $body): void
    {
        $this->pools[$slot]->with(static function (object $resource) use ($body): void {
            check(!$resource->lent, 'a resource was lent twice');
            $resource->lent = true;
            try {
                $body();
            } finally {
                $resource->lent = false;
            }
        });
    }

    public function withLocal(mixed $payload, Closure $body): void
    {
        [$outer, $number] = [$this->local->get(), ++$this->serial];
        try {
            $this->local->set([$number, $payload]);
            $body();
            check($this->local->get()[0] === $number, "a task saw another's local value");
        } finally {
            $this->local->set($outer);
        }
    }

    public function withOutputBuffer(Closure $body): void
    {
        $number = ++$this->serial;
        // The handler hides what is left in the buffer when the request ends early.
        ob_start(static fn(): string => '');
        try {
            echo $number;
            $body();
            check(ob_get_contents() === (string) $number, "a task saw another's output buffer");
        } finally {
            ob_end_clean();
        }
    }

    public function withErrorHandler(Closure $body): void
    {
        [$number, $seen] = [(string) ++$this->serial, null];
        set_error_handler(static function (int $_, string $message) use (&$seen): void {
            $seen = $message;
        }, E_USER_NOTICE);
        try {
            $body();
            trigger_error($number);
            check($seen === $number, "a task's warning went to another's handler");
        } finally {
            restore_error_handler();
        }
    }

    public function autoload(int $number): void
    {
        check(class_exists("Lazy{$number}") || Task::current() === null, 'a class did not load');
    }

    public function readMagicProperty(): void
    {
        check(@$this->magic === 'magic' || Task::current() === null, 'a getter was skipped');
    }

    /** @return resource One end of a blocking pair with a short timeout. A closed pair is replaced. */
    public function stream(int $slot, int $end): mixed
    {
        if (!is_resource($this->streams[$slot][$end] ?? null)) {
            $this->streams[$slot] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
            array_map(static fn($stream) => stream_set_timeout($stream, 0, 2000), $this->streams[$slot]);
        }

        return $this->streams[$slot][$end];
    }

    public function select(mixed ...$streams): void
    {
        $none = null;
        @stream_select($streams, $none, $none, 0, 2000);
    }

    public function dropCycle(Closure $destructor): void
    {
        $object = new OnDestruct($destructor);
        $object->cycle = $object;
    }

    public function startFiber(int $slot, Closure $body): void
    {
        $fiber = new Fiber($body);
        $this->ownFibers[$fiber] = true;
        $this->fibers[$slot] = $fiber;
        $fiber->start();
    }

    public function resumeFiber(int $slot): void
    {
        $this->fibers[$slot]?->resume();
    }

    /** A yield. In the program's own Fibers it would carry open buffers and held permits off to another task. */
    public function suspend(): void
    {
        if (Fiber::getCurrent() !== null && !isset($this->ownFibers[Fiber::getCurrent()])) {
            Fiber::suspend();
        }
    }

    public function inSignalHandler(Closure $handler): void
    {
        pcntl_signal(SIGWINCH, $handler);
        posix_kill(getmypid(), SIGWINCH);
        pcntl_signal_dispatch();
    }

    /** Winds everything up and, unless a shielded task is stuck, balances the books. */
    public function finish(): void
    {
        for ($round = 0; $round < 8; $round++) {
            $this->attempt($this->windUp(...));
        }
        $stats = $this->schedulers[0]->stats();
        if ($stats['tasks'] > 0 || $this->kept !== []) {
            return;
        }
        check($this->runningBodies === 0, 'a task ended without its finally');
        check([$stats['ready'], $stats['timers']] === [0, 0], 'something is left: ' . json_encode($stats));
        $log = file_get_contents(ini_get('error_log'));
        foreach (array_keys($this->unobservedFailures) as $number) {
            check(str_contains($log, "Failure: number {$number} "), 'a failure was lost');
        }
        foreach (array_diff_key($this->sent, $this->arrived) as $channel) {
            check(!in_array($channel->get(), $this->channels, true), 'a value was lost');
        }
        foreach ($this->semaphores as $semaphore) {
            check(outcome($semaphore->release(...)) === 'throws Error', 'a permit was lost');
        }
    }

    private function windUp(): void
    {
        foreach ($this->everyScheduler as $scheduler => $_) {
            array_map(static fn(Task $task) => $task->cancel(), $scheduler->tasks());
        }
        $this->attempt(fn() => $this->sleep(0.001));
        foreach ($this->channels as $channel) {
            while (count($channel) > 0) {
                $this->attempt(fn() => $this->received($channel->receive()));
            }
        }
        $this->attempt(function (): void {
            $dropped = [$this->tasks, $this->fibers, $this->generators, $this->kept, $this->deferreds, $this->scope];
            [$this->tasks, $this->fibers, $this->generators] = [[null, null, null, null], [null, null], [null, null]];
            [$this->kept, $this->deferreds, $this->scope] = [[], [new Deferred(), new Deferred()], null];
            unset($dropped);
        });
        gc_collect_cycles();
    }
}
