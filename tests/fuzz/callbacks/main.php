<?php

// Behind scripts/fuzz --callbacks: main.php FIRST_SEED COUNT SECONDS PATTERN

declare(strict_types=1);

require __DIR__ . '/Arguments.php';
require __DIR__ . '/Subjects.php';
require __DIR__ . '/Waiting.php';

const NEVER_WAITED = 3;

/** Makes no callback, and leaves out the numbers of objects. */
function describe(mixed $value, int $depth = 6): string
{
    $parts = static fn(array $parts): string => json_encode(array_map(static fn(mixed $part): string => describe(
        $part,
        $depth - 1,
    ), $parts), JSON_INVALID_UTF8_SUBSTITUTE | JSON_UNESCAPED_UNICODE);

    return str_replace(['\\', '"'], '', match (true) {
        $depth === 0 => '...',
        $value instanceof Waiting => 'Waiting(' . (((array) $value)['text'] ?? '') . ')',
        $value instanceof stdClass => $parts((array) $value),
        is_object($value) => $value::class,
        is_array($value) => $parts($value),
        default => var_export($value, true),
    });
}

/** Calls through Reflection, which passes references and converts as a file without strict types does. */
function call(string $name, ReflectionFunction|ReflectionMethod $subject, Arguments $maker): Closure
{
    $isBound = $subject instanceof ReflectionMethod && !$subject->isStatic();
    $receiver = $isBound ? $maker->instance(explode('::', $name)[0]) : null;
    $arguments = $maker->for($subject);

    return static function () use ($subject, $receiver, $arguments): string {
        $references = [];
        foreach (array_keys($arguments) as $index) {
            $references[] = &$arguments[$index];
        }
        ob_start();
        try {
            // These start every call from the same state, which a serial run would not.
            json_decode('1');
            preg_match('//', '');
            $result = $subject instanceof ReflectionMethod
                ? $subject->invokeArgs($receiver, $references)
                : $subject->invokeArgs($references);
        } catch (Throwable $error) {
            $result = [$error::class, $error->getMessage()];
        }
        $outcome = [$result, $arguments, ob_get_clean(), json_last_error(), preg_last_error()];

        return preg_replace('/#\d+|refcount\(\d+\)/', '', describe($outcome));
    };
}

/** Null if the seed shows nothing. Otherwise what went wrong, which is empty if nothing did. */
function trial(string $name, ReflectionFunction|ReflectionMethod $subject, int $seed, bool $usesTasks): ?string
{
    $calls = static function () use ($name, $subject, $seed): array {
        $maker = new Arguments($seed);

        return [call($name, $subject, $maker), call($name, $subject, $maker)];
    };
    $serially = static fn(array $calls): array => array_map(static fn(Closure $call): string => $call(), $calls);
    try {
        [$first, $second, $third] = [$calls(), $calls(), $calls()];
    } catch (Throwable) {
        return null;
    }
    Waiting::$waits = 0;
    $expected = $serially($first);
    // The second run finds those that depend on chance, on the time or on each other.
    if (Waiting::$waits === 0 || array_reverse($serially(array_reverse($second))) !== $expected) {
        return null;
    }
    Waiting::$usesHooks = ($seed % 2) === 0;
    $actual = $usesTasks ? (new Scheduler())->all($third) : $serially($third);

    return (
        $actual === $expected
            ? ''
            : vsprintf("    want %.900s\n    and  %.900s\n    got  %.900s\n    and  %.900s\n", [
                ...$expected,
                ...$actual,
            ])
    );
}

/** Runs in a process of its own, and gives its exit status. */
function examine(string $name, ReflectionFunction|ReflectionMethod $subject, array $seeds, bool $usesTasks): int
{
    $status = NEVER_WAITED;
    foreach ($seeds as $seed) {
        $fault = trial($name, $subject, $seed, $usesTasks);
        if ($fault) {
            echo "{$name} differs with seed {$seed}\n{$fault}";

            return 1;
        }
        $status = $fault === null ? $status : 0;
    }

    return $status;
}

/** @param Closure(): int $work */
function endingOfProcess(Closure $work, int $seconds): int|string
{
    $child = pcntl_fork();
    if ($child === 0) {
        pcntl_alarm($seconds);
        exit($work());
    }
    $status = 0;
    pcntl_waitpid($child, $status);

    return pcntl_wifexited($status) ? pcntl_wexitstatus($status) : 'signal ' . pcntl_wtermsig($status);
}

[, $first, $count, $seconds, $pattern] = $argv;
error_reporting(E_ERROR);
$seeds = range((int) $first, $first + $count - 1);
$verdicts = [0 => 'passed', NEVER_WAITED => 'never waited'];
$counts = ['passed' => 0, 'never waited' => 0, 'broken without tasks' => 0, 'failed' => 0];
foreach (Subjects::all() as $name => $subject) {
    if (!fnmatch($pattern, $name, FNM_CASEFOLD)) {
        continue;
    }
    $run = static fn(bool $usesTasks): int|string => endingOfProcess(
        static fn(): int => examine($name, $subject, $seeds, $usesTasks),
        (int) $seconds,
    );
    $ending = $run(true);
    // PHP has crashes of its own, for arguments as odd as these.
    $verdict = $verdicts[$ending] ?? ($run(false) === $ending ? 'broken without tasks' : 'failed');
    $counts[$verdict]++;
    echo isset($verdicts[$ending]) ? '' : strtoupper($verdict) . ": {$name}, which ended with {$ending}\n";
}
vprintf("%d passed, %d never waited, %d broken without tasks, %d failed\n", $counts);
exit($counts['failed'] === 0 && $counts['passed'] > 0 ? 0 : 1);
