<?php

declare(strict_types=1);

/**
 * Ends a process in each way while tasks are parked in all of these calls, and prints only what is amiss.
 * It forks, so call it before this process has connections or temporary files.
 *
 * @param array<string, BlockingCall> $calls
 */
function showEndings(array $calls): void
{
    $inTask = static fn(Closure $end): Closure => static fn(Scheduler $scheduler) => $scheduler->spawn($end)->await();
    $endings = [
        'exit()' => [3, $inTask(static fn() => exit(3))],
        // @mago-expect lint:no-eval
        'fatal error' => [255, $inTask(static fn() => eval('function strlen() {}'))],
        'uncaught exception' => [255, static fn() => throw new Failure('uncaught')],
        'exit() outside tasks' => [0, static fn() => exit()],
    ];
    echo 'endings:';
    foreach ($endings as $title => [$expected, $end]) {
        $child = pcntl_fork();
        if ($child === 0) {
            $trials = parkInAll($calls, $scheduler = new Scheduler());
            ini_set('display_errors', '0');
            ini_set('error_log', '/dev/null');
            // Holding the trials keeps their latches closed to the very end.
            register_shutdown_function(static fn(array $_trials) => print " [{$title}]", $trials);
            $end($scheduler);
            exit("the script went on\n");
        }
        $status = 0;
        pcntl_waitpid($child, $status);
        if (!pcntl_wifexited($status) || pcntl_wexitstatus($status) !== $expected) {
            printf(' FAILED (wait status 0x%x)', $status);
        }
    }
    echo "\n";
}

/**
 * @param array<string, BlockingCall> $calls
 * @return list<Trial>
 */
function parkInAll(array $calls, Scheduler $scheduler): array
{
    $trials = [];
    foreach ($calls as $name => $call) {
        $trials[] = $trial = new Trial($call, $scheduler);
        $client = $trial->newClient();
        $body = static function () use ($trial, $client, $name): void {
            try {
                $trial->call($client, 'never');
            } catch (Exception $error) {
                echo " {$name} threw {$error->getMessage()}";
            }
            echo " {$name} went on";
        };
        $trial->runUntilHeld($scheduler->spawn($body));
        if ($call->shared) {
            $scheduler->spawn($body);
        }
    }
    letTasksPark($scheduler);

    return $trials;
}
