<?php

declare(strict_types=1);

namespace Scheduler\Rules;

use Closure;
use Psr\Container\ContainerInterface;
use Scheduler\Isolation;
use WeakMap;

/**
 * For a setting that a container gives a service through a setter, and that a task may then choose for itself.
 *
 * `instances()` would give what the container sets to whichever task needed the service first, and to no other.
 */
final class Selection
{
    /** @var ?WeakMap<object, true> */
    private static ?WeakMap $isolated = null;

    /** Advice to run before each setter. It isolates those of the properties that this version has. */
    public static function of(string ...$properties): Closure
    {
        return static function (Call $call) use ($properties): void {
            $object = $call->object;
            self::$isolated ??= new WeakMap();
            if ($object !== null && !isset(self::$isolated[$object]) && !self::isContainerBuilding()) {
                self::$isolated[$object] = true;
                $exists = static fn(string $name): bool => Members::has($object, $name);
                Isolation::properties($object, ...array_filter($properties, $exists));
            }
        };
    }

    private static function isContainerBuilding(): bool
    {
        foreach (debug_backtrace(\DEBUG_BACKTRACE_IGNORE_ARGS) as $frame) {
            // Some containers also call controllers and jobs.
            $mayBuild = !\in_array($frame['function'], ['call', 'handle', 'handleRequest', 'handleCommand'], true);
            if ($mayBuild && is_a($frame['class'] ?? '', ContainerInterface::class, true)) {
                return true;
            }
        }
        return false;
    }
}
