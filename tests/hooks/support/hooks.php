<?php

// Everything that the tests of blocking calls use.

declare(strict_types=1);

use Scheduler\Task;

require_once __DIR__ . '/../../support/core.php';
require_once __DIR__ . '/../../support/databases.php';
require_once __DIR__ . '/../../support/libraries.php';
require_once __DIR__ . '/../../support/LoopbackServer.php';
require_once __DIR__ . '/latches.php';
require_once __DIR__ . '/contract.php';
require_once __DIR__ . '/endings.php';
require_once __DIR__ . '/parity.php';
require_once __DIR__ . '/sql.php';
require_once __DIR__ . '/transactions.php';

/** Seconds after which something that should be prompt counts as hung, even under valgrind on a busy machine. */
const PATIENCE = 30.0;

/** Lets tasks run until the condition holds. */
function runUntil(Scheduler $scheduler, string $what, Closure $condition): void
{
    $deadline = $scheduler->now() + PATIENCE;
    while (!$condition()) {
        if ($scheduler->now() > $deadline) {
            throw new Failure("gave up waiting until {$what}");
        }
        $scheduler->sleep(0.001);
    }
}

/** Lets tasks run until that many calls are held at the latch. */
function runUntilHeld(Scheduler $scheduler, Latch $latch, Task ...$tasks): void
{
    runUntil($scheduler, 'the calls arrive', static function () use ($latch, $tasks): bool {
        foreach ($tasks as $task) {
            if ($task->isDone()) {
                throw $task->error() ?? new Failure('the call did not wait, and gave ' . describe($task->await()));
            }
        }

        return $latch->arrived() >= count($tasks);
    });
}

/** What the task returns, or "throws" and what it throws. */
function resultOf(Task $task): string
{
    return outcome(static fn() => $task->await(PATIENCE));
}

/** What the call returns, or the first sentence of what it throws. */
function outcomeWithReason(Closure $call): string
{
    try {
        return describe($call());
    } catch (Throwable $error) {
        return $error::class . ': ' . explode('. ', $error->getMessage())[0];
    }
}

function inTask(Closure $body): mixed
{
    return (new Scheduler())
        ->spawn($body)
        ->await(PATIENCE);
}

/** Whether another task gets to run during the call. */
function parks(Closure $call, ?Scheduler $scheduler = null): bool
{
    $scheduler ??= new Scheduler();
    $caller = $scheduler->spawn($call);
    $witness = $scheduler->spawn(static fn(): bool => !$caller->isDone());
    $caller->await(PATIENCE);

    return $witness->await();
}

/** Makes the call beneath a function that keeps its state in a global, where nothing may park. */
function beneathUnsafeFrame(Closure $call): mixed
{
    $label = new class($call) {
        public mixed $result = null;

        public function __construct(
            private ?Closure $call,
        ) {}

        public function __toString(): string
        {
            [$call, $this->call] = [$this->call, null];
            $this->result = $call === null ? $this->result : $call();

            return 'label';
        }
    };
    $labels = [$label, 'other'];
    array_multisort($labels, SORT_STRING);

    return $label->result;
}

/** Sends a path to a LoopbackServer and reads the line that answers it. */
function exchange(mixed $stream, string $path): string|false
{
    fwrite($stream, "{$path}\n");
    $line = fgets($stream);

    return $line === false ? false : rtrim($line);
}

/** @return list<resource> Both ends of a blocking Unix socket. */
function blockingPair(): array
{
    return stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
}

/** A loopback port that refuses connections until this process ends. */
function refusingPort(): int
{
    static $bound = null;
    $bound ??= stream_socket_server('tcp://127.0.0.1:0', flags: STREAM_SERVER_BIND);

    return portOf($bound);
}

function portOf(mixed $stream): int
{
    return parse_url(stream_socket_get_name($stream, false), PHP_URL_PORT);
}

function curlHandle(string $url, array $options = []): CurlHandle
{
    $handle = curl_init($url);
    curl_setopt_array($handle, [CURLOPT_RETURNTRANSFER => true] + $options);

    return $handle;
}

/** Drives the transfers to their end, as curl's manual does. */
function runMulti(CurlMultiHandle $multi): void
{
    $running = 0;
    while (curl_multi_exec($multi, $running) === CURLM_OK && $running > 0) {
        curl_multi_select($multi, 3600);
    }
}
