<?php

declare(strict_types=1);

namespace Scheduler\Rules\Engine;

use Closure;
use ReflectionClass;
use Scheduler\Internal\Seam;
use WeakMap;

/** Applies the rules for the instances of one class or trait to each object, once. */
final class Adoption
{
    /** @var array<string, self> By the class's key. */
    private static array $all = [];
    /** @var array<string, list<self>> The adoptions of each class whose constructor is in a class with rules. */
    private static array $lineages = [];
    /** @var list<Closure(object): void> */
    private array $steps = [];
    /** @var WeakMap<object, int> How many of the steps each object has had. */
    private WeakMap $progress;

    private function __construct(string $key)
    {
        $this->progress = new WeakMap();
        Seam::$advice[$key] = $this->adopt(...);
        Seam::$advice["{$key}::__construct"] = $this->constructed(...);
    }

    /** @param Closure(object): void $step */
    public static function add(string $key, Closure $step): void
    {
        self::$all[$key] ??= new self($key);
        self::$all[$key]->steps[] = $step;
    }

    /** @param array<string, mixed> $classes By their keys. */
    public static function adoptExisting(array $classes): void
    {
        foreach (Seam::instancesOf(array_intersect_key(self::$all, $classes)) as $key => $objects) {
            foreach ($objects as $object) {
                self::$all[$key]->adopt($object);
            }
        }
    }

    private function adopt(object $object): void
    {
        $done = $this->progress[$object] ?? 0;
        if ($done < \count($this->steps)) {
            $this->progress[$object] = \count($this->steps);
            foreach (\array_slice($this->steps, $done) as $step) {
                $step($object);
            }
        }
    }

    /** What a constructor assigns is every task's starting value, so the outermost one that has a seam adopts. */
    private function constructed(object $object): void
    {
        $lineage = self::$lineages[$object::class] ??= self::lineageOf($object);
        if ($lineage === [] || !\in_array($this, $lineage, true)) {
            $this->adopt($object);
        } elseif ($lineage[0] === $this) {
            foreach (array_reverse($lineage) as $adoption) {
                $adoption->adopt($object);
            }
        }
    }

    /** @return list<self> From the class that declares the object's constructor up to the root. */
    private static function lineageOf(object $object): array
    {
        $class = (new ReflectionClass($object))->getConstructor()?->class;
        if ($class === null || !Seam::exists(strtolower($class) . '::__construct')) {
            return [];
        }
        $lineage = [];
        for (; $class !== false; $class = get_parent_class($class)) {
            $lineage[] = self::$all[strtolower($class)] ?? null;
        }
        return $lineage[0] === null ? [] : array_values(array_filter($lineage));
    }
}
