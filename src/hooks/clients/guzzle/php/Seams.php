<?php

declare(strict_types=1);

namespace Scheduler\Internal\Guzzle;

use Closure;
use GuzzleHttp\Promise\Promise;

/** The way from Guzzle's methods into this code, and back to their own bodies and private members. */
final class Seams
{
    private static bool $skipsNext = false;
    private static ?bool $fit = null;
    /** @var array<class-string, self> */
    private static array $byClass = [];

    private function __construct(
        private readonly Closure $reach,
        private readonly Closure $invoke,
    ) {}

    /** @param class-string $class */
    public static function of(string $class): self
    {
        return self::$byClass[$class] ??= new self(
            Closure::bind(static fn&(object $object, string $name): mixed => $object->{$name}, null, $class),
            Closure::bind(
                static fn(object|string $target, string $name, array $arguments): mixed => [$target, $name](
                    ...$arguments,
                ),
                null,
                $class,
            ),
        );
    }

    /** Each seam asks this first. None applies to a version whose promises have no seams. */
    public static function applies(): bool
    {
        if (self::$skipsNext) {
            return self::$skipsNext = false;
        }
        return self::$fit ??= property_exists(Promise::class, 'schedulerTicket');
    }

    public function &property(object $object, string $name): mixed
    {
        return ($this->reach)($object, $name);
    }

    public function set(object $object, string $name, mixed $value): void
    {
        $property = &($this->reach)($object, $name);
        $property = $value;
    }

    public function call(object|string $target, string $method, mixed ...$arguments): mixed
    {
        return ($this->invoke)($target, $method, $arguments);
    }

    /** Runs the body of a method that has a seam. */
    public function original(object|string $target, string $method, mixed ...$arguments): mixed
    {
        self::$skipsNext = true;
        return ($this->invoke)($target, $method, $arguments);
    }
}
