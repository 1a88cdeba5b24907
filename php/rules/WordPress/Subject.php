<?php

declare(strict_types=1);

namespace Scheduler\Rules\WordPress;

use Scheduler\DeadlockError;
use Scheduler\Internal\Standing;
use Scheduler\Rules\Call;
use Scheduler\Rules\Lock;
use wpdb;

/**
 * One option, meta key, term or the like. Its writes take turns, and its reads wait for them.
 *
 * So code that reads a value, changes it and writes it back loses no update, unless it waits in between.
 */
final class Subject
{
    /** @var array<string, self> Those with a call under way. */
    private static array $inUse = [];
    /** @var array<string, true> The names that this task, or its spawner, is writing. Isolated. */
    private static array $own = [];

    private int $calls = 0;
    private int $writers = 0;
    private int $writesBegun = 0;
    private int $lastWriter = 0;

    public static function nameOf(string $kind, mixed ...$names): string
    {
        $site =
            $kind === 'user' || $kind === 'network option' || ($names[0] ?? null) === 'user'
                ? 0
                : $GLOBALS['blog_id'] ?? 0;
        return "{$site} {$kind} " . strtolower(implode(' ', array_filter($names, is_scalar(...))));
    }

    /** @param callable(): mixed $write */
    public static function write(string $name, callable $write): mixed
    {
        $subject = self::enter($name);
        [$own, self::$own] = [self::$own, self::$own + [$name => true]];
        $subject->writers++;
        $subject->writesBegun++;
        $subject->lastWriter = Tasks::$current;
        try {
            return Lock::with($subject, $write);
        } finally {
            $subject->writers--;
            self::$own = $own;
            $subject->leave($name);
        }
    }

    public static function read(string $name, Call $call): mixed
    {
        if (isset(self::$own[$name])) {
            return $call->proceed();
        }
        $subject = self::enter($name);
        try {
            do {
                $hasWaited = $subject->waitForWriters();
                $writesBegun = $subject->writesBegun;
                $value = $call->proceed();
            } while ($hasWaited && $subject->writesBegun !== $writesBegun && $subject->lastWriter !== Tasks::$current);
            return $value;
        } finally {
            $subject->leave($name);
        }
    }

    /** False if that is impossible. */
    private function waitForWriters(): bool
    {
        try {
            while ($this->writers > 0) {
                $wpdb = $GLOBALS['wpdb'] ?? null;
                // The writer may need the connection that this transaction holds.
                if (!Standing::canWait() || $wpdb instanceof wpdb && Transaction::of($wpdb) !== null) {
                    return false;
                }
                $writesBegun = $this->writesBegun;
                Lock::with($this, static fn(): null => null);
                // The lock lets in a task that its holder is waiting for.
                if ($this->writers > 0 && $this->writesBegun === $writesBegun) {
                    return false;
                }
            }
            return true;
        } catch (DeadlockError) {
            return false;
        }
    }

    private static function enter(string $name): self
    {
        $subject = self::$inUse[$name] ??= new self();
        $subject->calls++;
        return $subject;
    }

    private function leave(string $name): void
    {
        if (--$this->calls === 0) {
            unset(self::$inUse[$name]);
        }
    }
}
