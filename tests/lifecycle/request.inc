<?php

// The inside of a request that parks a task in every wait of a family and then ends. It writes what happens to
// the error log, which still works once the client has gone.

declare(strict_types=1);

use Scheduler\CancelledError;

require_once __DIR__ . '/waits.inc';

function causeFatalError(): void
{
    // @mago-expect lint:no-eval -- only a compile error is a longjmp on every PHP
    eval('function strlen() {}');
}

function exceedMemoryLimit(): void
{
    ini_set('memory_limit', '32M');
    echo str_repeat('x', 64 << 20);
}

function exceedTimeLimit(): never
{
    set_time_limit(1);
    while (true) {
        hrtime();
    }
}

function writeUntilClientAborts(): never
{
    while (true) {
        echo str_repeat('x', 8192);
        flush();
    }
}

function runFreshTasks(): bool
{
    $scheduler = new Scheduler();
    [$near, $far] = socketPair();
    $results = $scheduler->all([
        static fn(): string => readAll($scheduler, $near, 2),
        static function () use ($scheduler, $far): int {
            $scheduler->sleep(0.001);
            usleep(1000);

            return fwrite($far, 'ok');
        },
    ]);

    return $results === ['ok', 2];
}

/** Runs $child in a forked process, and returns how that ended. */
function inChild(Closure $child): string
{
    $pid = pcntl_fork();
    if ($pid === 0) {
        $child();
        exit(0);
    }
    $status = 0;
    pcntl_waitpid($pid, $status);

    return pcntl_wifexited($status) ? 'status ' . pcntl_wexitstatus($status) : 'signal ' . pcntl_wtermsig($status);
}

function cancelAll(Scheduler $scheduler): void
{
    foreach ($scheduler->tasks() as $task) {
        $task->cancel();
    }
    $scheduler->run();
}

/** @return array<string, Closure(Scheduler): mixed> */
function endings(): array
{
    $inTask = static fn(Closure $end): Closure => static fn(Scheduler $scheduler) => $scheduler->spawn($end)->await();

    return [
        'normal end' => static fn() => null,
        'cancel' => cancelAll(...),
        'exit' => static fn() => exit(3),
        'exit in a task' => $inTask(static fn() => exit(3)),
        'uncaught exception' => $inTask(static fn() => throw new Failure('uncaught')),
        'fatal error' => causeFatalError(...),
        'fatal error in a task' => $inTask(causeFatalError(...)),
        'memory_limit' => $inTask(exceedMemoryLimit(...)),
        'max_execution_time' => $inTask(exceedTimeLimit(...)),
        'client abort' => $inTask(writeUntilClientAborts(...)),
    ];
}

/** A child that exits says goodbye on the connections that it shares, as in plain PHP. One that is killed does not. */
function forkEndings(): array
{
    return [
        'fork, child exits' => static fn() => error_log('note: ' . inChild(static fn() => exit(runFreshTasks() ? 7 : 1))),
        'fork, child is killed, cancel' => static function (Scheduler $scheduler): void {
            error_log('note: ' . inChild(static fn() => runFreshTasks() && posix_kill(getmypid(), SIGKILL)));
            cancelAll($scheduler);
        },
    ];
}

function parkAndRecord(string $name, Closure $wait): void
{
    try {
        error_log("parked: {$name}");
        $wait();
        error_log("returned: {$name}");
    } catch (CancelledError) {
        error_log("cancelled: {$name}");
    } catch (Throwable $error) {
        error_log("threw: {$name} ({$error->getMessage()})");
    } finally {
        error_log("finally: {$name}");
    }
}

function runRequest(string $family, string $ending, string $log): void
{
    ini_set('error_log', $log);
    ini_set('log_errors', '1');
    ini_set('display_errors', '0');
    ini_set('default_socket_timeout', '3600');
    $pid = getmypid();
    register_shutdown_function(static function () use ($pid): void {
        if (getmypid() === $pid && runFreshTasks()) {
            error_log('note: tasks ran at shutdown');
        }
    });

    // The waits start their own children in another scheduler, and must cancel those themselves.
    $waits = waitsOfFamily($family, new Scheduler());
    $scheduler = new Scheduler();
    foreach ($waits as $name => $wait) {
        $scheduler->spawn(static fn() => parkAndRecord($name, $wait));
    }
    // Some calls park more than once before the wait that never ends.
    for ($turn = 0; $turn < 10; $turn++) {
        $scheduler->sleep(0.002);
    }
    [...endings(), ...forkEndings()][$ending]($scheduler);
}
