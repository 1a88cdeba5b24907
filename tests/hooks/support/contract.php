<?php

// What every hooked call promises. Each family's test lists its calls, and these checks are run on all of them.

declare(strict_types=1);

use Scheduler\Task;

final class BlockingCall
{
    /**
     * @param Closure(): Latch $latch
     * @param Closure(mixed, Latch, string): mixed $call Takes a client, waits for the latch and returns the token.
     * @param ?Closure(Latch): mixed $client
     * @param ?Closure(mixed): mixed $close Closes a client.
     * @param bool $shared Whether many tasks can make this call on one client.
     */
    public function __construct(
        public readonly Closure $latch,
        public readonly Closure $call,
        public readonly ?Closure $client = null,
        public readonly ?Closure $close = null,
        public readonly bool $shared = false,
    ) {}
}

/** One use of a call, with a latch and a scheduler of its own. */
final class Trial
{
    public readonly Scheduler $scheduler;
    public readonly Latch $latch;

    public function __construct(
        public readonly BlockingCall $subject,
        ?Scheduler $scheduler = null,
    ) {
        $this->scheduler = $scheduler ?? new Scheduler();
        $this->latch = ($subject->latch)();
    }

    public function newClient(): mixed
    {
        return $this->subject->client?->__invoke($this->latch);
    }

    public function call(mixed $client, string $token): mixed
    {
        return ($this->subject->call)($client, $this->latch, $token);
    }

    public function spawn(mixed $client, string $token): Task
    {
        return $this->scheduler->spawn(fn() => $this->call($client, $token));
    }

    public function runUntilHeld(Task ...$tasks): void
    {
        runUntilHeld($this->scheduler, $this->latch, ...$tasks);
    }
}

function expectResult(Task $task, string $expected): void
{
    $result = resultOf($task);
    if ($result !== $expected) {
        throw new Failure("expected {$expected}, got {$result} {$task->error()?->getMessage()}");
    }
}

/** The client may be dead, but it must not hand out the reply to an earlier call. */
function expectNoStaleReply(Trial $trial, mixed $client): void
{
    $next = $trial->scheduler->spawn(static fn() => @$trial->call($client, 'fresh'));
    $result = resultOf($next);
    if (!$next->isDone() || str_contains($result, 'stale')) {
        throw new Failure("the next call on that client gave {$result}");
    }
}

function checkOverlap(Trial $trial): void
{
    $tasks = [];
    foreach (['a', 'b', 'c'] as $token) {
        $tasks[$token] = $trial->scheduler->spawn(static fn() => $trial->call($trial->newClient(), $token));
    }
    $trial->runUntilHeld(...$tasks);
    $trial->latch->open();
    foreach ($tasks as $token => $task) {
        expectResult($task, describe($token));
    }
}

function checkCancel(Trial $trial): void
{
    $client = $trial->newClient();
    $victim = $trial->spawn($client, 'stale');
    $bystander = $trial->spawn($trial->newClient(), 'bystander');
    $trial->runUntilHeld($victim, $bystander);
    $victim->cancel();
    expectResult($victim, 'throws CancelledError');
    $trial->latch->open();
    expectResult($bystander, '"bystander"');
    if ($trial->subject->shared) {
        expectNoStaleReply($trial, $client);
    }
}

/** The deadlines land at different stages: connecting, shaking hands, sending, waiting. */
function checkDeadline(Trial $trial): void
{
    $clients = [];
    foreach ([0.0, 0.001, 0.02] as $seconds) {
        $clients[] = $client = $trial->newClient();
        $call = static fn() => $trial->scheduler->timeout($seconds, static fn() => $trial->call($client, 'late'));
        expectResult($trial->scheduler->spawn($call), 'throws TimeoutException');
    }
    $trial->latch->open();
}

function checkClose(Trial $trial): void
{
    $client = $trial->newClient();
    $parked = $trial->spawn($client, 'stale');
    $trial->runUntilHeld($parked);
    $closer = $trial->scheduler->spawn(static fn() => ($trial->subject->close)($client));
    expectResult($parked, 'throws ClosedException');
    $trial->latch->open();
    $closer->await(PATIENCE);
    expectNoStaleReply($trial, $client);
}

function checkShare(Trial $trial): void
{
    $client = $trial->newClient();
    $tasks = [];
    foreach (range(1, 8) as $number) {
        $tokens = ["first{$number}", "second{$number}", "third{$number}"];
        $tasks[describe($tokens)] = $trial->scheduler->spawn(static fn(): array => array_map(
            static fn(string $token) => $trial->call($client, $token),
            $tokens,
        ));
    }
    $trial->runUntilHeld(reset($tasks));
    $trial->latch->open();
    foreach ($tasks as $expected => $task) {
        expectResult($task, $expected);
    }
}

/** Cancelling a task that only waits for its turn harms neither the task that has it nor the next. */
function checkQueue(Trial $trial): void
{
    $client = $trial->newClient();
    $holder = $trial->spawn($client, 'holder');
    $trial->runUntilHeld($holder);
    $victim = $trial->spawn($client, 'victim');
    $next = $trial->spawn($client, 'next');
    letTasksPark($trial->scheduler);
    $victim->cancel();
    expectResult($victim, 'throws CancelledError');
    $trial->latch->open();
    expectResult($holder, '"holder"');
    expectResult($next, '"next"');
}

/**
 * Prints a line for each call with the checks that it passed, and what went wrong in the others.
 *
 * @param array<string, BlockingCall> $calls
 */
function showContract(array $calls): void
{
    foreach ($calls as $name => $call) {
        $checks = array_filter([
            'overlap' => checkOverlap(...),
            'cancel' => checkCancel(...),
            'deadline' => checkDeadline(...),
            'close' => $call->close === null ? null : checkClose(...),
            'share' => $call->shared ? checkShare(...) : null,
            'queue' => $call->shared ? checkQueue(...) : null,
        ]);
        echo "{$name}:";
        foreach ($checks as $title => $check) {
            echo " {$title}";
            $trial = new Trial($call);
            try {
                $check($trial);
            } catch (Throwable $error) {
                echo ' FAILED (', $error::class, ": {$error->getMessage()})";
                array_map(static fn(Task $task) => $task->cancel(), $trial->scheduler->tasks());
                $trial->latch->open();
            }
        }
        echo "\n";
    }
}
