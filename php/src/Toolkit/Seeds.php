<?php

declare(strict_types=1);

namespace Scheduler\Toolkit;

use LogicException;
use PHPUnit\Framework\Assert;
use PHPUnit\Framework\AssertionFailedError;
use PHPUnit\Framework\IncompleteTest;
use PHPUnit\Framework\SkippedTest;
use Scheduler;
use Scheduler\Isolation;
use Throwable;
use ValueError;

/** A PHPUnit assertion that a test holds in many orders of its tasks. */
final class Seeds
{
    /** The environment variable that replays one seed. */
    public const REPLAY = 'SCHEDULER_SEED';

    /** @var array<string, true> The finder lists a variable for the rest of the process, and it should fail one test. */
    private static array $reported = [];

    /**
     * Runs $test in a strict simulation for each seed. Fails at the first that throws, or in which the finder sees a race.
     *
     * @param callable(): mixed $test
     */
    public static function check(callable $test, int $seeds = 100, bool $wallClock = false): void
    {
        if ($seeds < 1) {
            throw new ValueError('$seeds must be greater than or equal to 1');
        }
        try {
            Assert::assertSame([], self::races(), 'There were races before this check began.');
        } catch (LogicException) {
            Assert::fail('The race finder is off. Run PHPUnit with php -d fiber_scheduler.races=1');
        }
        foreach (self::replayed() ?? range(1, $seeds) as $seed) {
            try {
                Scheduler::simulate($test, $seed, strict: true, wallClock: $wallClock);
            } catch (SkippedTest|IncompleteTest $notRun) {
                throw $notRun;
            } catch (Throwable $error) {
                self::fail($seed, [$error::class . ': ' . $error->getMessage(), ...self::races()], $error);
            }
            $races = self::races();
            if ($races !== []) {
                self::fail($seed, $races, null);
            }
        }
    }

    /** @return null|list<int> */
    private static function replayed(): ?array
    {
        $seed = getenv(self::REPLAY);
        if ($seed === false || $seed === '') {
            return null;
        }
        return [
            filter_var($seed, FILTER_VALIDATE_INT, FILTER_NULL_ON_FAILURE) ?? throw new ValueError(self::REPLAY
            . ' must be an integer'),
        ];
    }

    /** @return list<string> */
    private static function races(): array
    {
        $lines = [];
        foreach (Isolation::races() as ['name' => $name, 'sites' => $sites, 'fix' => $fix]) {
            if (isset(self::$reported[$name])) {
                continue;
            }
            self::$reported[$name] = true;
            $lines[] = "Race on {$name} at " . implode(', ', $sites) . ". To end it: {$fix}";
        }
        return $lines;
    }

    /** @param list<string> $causes */
    private static function fail(int $seed, array $causes, ?Throwable $error): never
    {
        $heading = "Failed with seed {$seed}. Replay it with " . self::REPLAY . "={$seed}";
        throw new AssertionFailedError(implode("\n", [$heading, ...$causes]), previous: $error);
    }
}
