<?php

declare(strict_types=1);

namespace Scheduler\Rules;

use Closure;
use ReflectionMethod;
use ReflectionProperty;

/** Reaches members of any visibility, also a parent's private ones. The owner is an object, or a class for statics. */
final class Members
{
    /** @var array<string, array<string, ReflectionProperty>> */
    private static array $properties = [];

    public static function get(object|string $owner, string $property): mixed
    {
        return self::property($owner, $property)->getValue(\is_object($owner) ? $owner : null);
    }

    public static function set(object|string $owner, string $property, mixed $value): void
    {
        self::property($owner, $property)->setValue(\is_object($owner) ? $owner : null, $value);
    }

    public static function has(object|string $owner, string $property): bool
    {
        $parent = get_parent_class($owner);
        return property_exists($owner, $property) || $parent !== false && self::has($parent, $property);
    }

    public static function invoke(object|string $owner, string $method, mixed ...$arguments): mixed
    {
        $class = \is_object($owner) ? $owner::class : $owner;
        if (!method_exists($owner, $method) && !self::isInParent($class, $method)) {
            throw new Mismatch("{$class}::{$method}() is missing");
        }
        $scope = (new ReflectionMethod($owner, $method))->class;
        $call = static fn(): mixed => \is_object($owner)
            ? $owner->{$method}(...$arguments)
            : $owner::$method(...$arguments);
        return (Closure::bind($call, null, $scope) ?? $call)();
    }

    private static function isInParent(string $class, string $method): bool
    {
        $parent = get_parent_class($class);
        return $parent !== false && (method_exists($parent, $method) || self::isInParent($parent, $method));
    }

    private static function property(object|string $owner, string $name): ReflectionProperty
    {
        $class = \is_object($owner) ? $owner::class : $owner;
        return self::$properties[$class][$name] ??= self::find($class, $name);
    }

    private static function find(string $class, string $name): ReflectionProperty
    {
        for ($holder = $class; $holder !== false; $holder = get_parent_class($holder)) {
            if (property_exists($holder, $name)) {
                return new ReflectionProperty($holder, $name);
            }
        }
        throw new Mismatch("{$class}::\${$name} is missing");
    }
}
