<?php

declare(strict_types=1);

/** A value that waits in every callback that PHP can make on it, and never changes. */
final class Waiting implements Countable, IteratorAggregate, JsonSerializable, Stringable
{
    public static int $waits = 0;
    public static bool $usesHooks = false;

    public function __construct(
        public string $text,
        private array $contents,
    ) {}

    /** Gives its argument, after other tasks have had a chance to run. */
    public static function before(mixed $result): mixed
    {
        self::$waits++;
        $scheduler = Scheduler::current();
        if ($scheduler !== null) {
            self::$usesHooks ? usleep(1) : $scheduler->yield();
        }

        return $result;
    }

    public function __toString(): string
    {
        return self::before($this->text);
    }

    public function count(): int
    {
        return self::before(count($this->contents));
    }

    public function getIterator(): Generator
    {
        foreach ($this->contents as $key => $value) {
            yield $key => self::before($value);
        }
    }

    public function jsonSerialize(): array
    {
        return self::before(['contents' => $this->contents]);
    }

    public function __debugInfo(): array
    {
        return self::before(['contents' => $this->contents]);
    }

    public function __serialize(): array
    {
        return self::before([$this->text, $this->contents]);
    }

    public function __unserialize(array $data): void
    {
        [$this->text, $this->contents] = self::before($data);
    }

    public function __get(string $name): string
    {
        return self::before($name . $this->text);
    }

    public function __isset(string $name): bool
    {
        return self::before(true);
    }
}
