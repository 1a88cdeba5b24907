<?php

declare(strict_types=1);

/** What the call returns or throws, and the warnings on the way. An Error is a mistake in the test, and passes through. */
function observe(Closure $call): string
{
    $warnings = [];
    set_error_handler(static function (int $level, string $message) use (&$warnings): void {
        $warnings[] = "{$level}: {$message}";
    });
    try {
        $result = $call();
    } catch (Exception $error) {
        $result = [$error::class, $error->getCode(), $error->getMessage()];
    } finally {
        restore_error_handler();
    }

    return var_export([$result, $warnings], true);
}

/**
 * Runs each case in plain PHP and then in a task, and prints the cases that differ.
 *
 * @param array<string, Closure> $cases
 */
function showParity(array $cases): void
{
    $same = 0;
    foreach ($cases as $name => $case) {
        $plain = observe($case);
        $scheduler = new Scheduler();
        $task = $scheduler->spawn(static fn(): string => observe($case));
        // Changes errno during every park. Its warning becomes an exception if a constructor's error mode leaks.
        $neighbour = $scheduler->spawn(static function () use ($scheduler, $task): void {
            while (!$task->isDone()) {
                @readlink('/');
                $scheduler->sleep(0.000_2);
            }
        });
        $hooked = $task->await(PATIENCE);
        $neighbour->await();
        if ($hooked === $plain) {
            $same++;
        } else {
            echo "{$name} differs\nplain: {$plain}\nin a task: {$hooked}\n";
        }
    }
    echo "same as in plain PHP: {$same} of ", count($cases), "\n";
}
