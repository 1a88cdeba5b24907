<?php

declare(strict_types=1);

namespace Scheduler\Rules\Engine;

use Closure;
use ReflectionFunction;
use Scheduler\CancelledError;
use Scheduler\Internal\Seam;
use Scheduler\Isolation;
use Scheduler\Rules\ClassRules;
use Scheduler\Rules\Framework;
use Scheduler\Rules\FunctionRules;
use Scheduler\Rules\Mismatch;
use Scheduler\Rules\Rules;
use Throwable;

/** Applies one framework's rules in a request that has spawned, each once its class or function is there. */
final class Engine
{
    /** @var array<string, self> */
    private static array $started = [];
    /** Those that are not applied yet. */
    private readonly Rules $pending;
    private bool $hasGivenUp = false;

    private function __construct(
        private readonly string $name,
        private readonly Framework $framework,
    ) {
        $framework->define($this->pending = new Rules());
    }

    /**
     * The extension calls this, with no other task in between.
     *
     * @param ?string $declared The key of what has just been declared, or null at the first spawn.
     */
    public static function notice(string $name, ?string $declared): void
    {
        if (isset(self::$started[$name]) && $declared !== null) {
            self::$started[$name]->apply($declared);
            return;
        }
        /** @var class-string<Framework> $class */
        $class = "Scheduler\\Rules\\{$name}\\{$name}";
        // @mago-expect analysis:unsafe-instantiation
        $engine = self::$started[$name] ??= new self($name, new $class());
        $classes = $engine->pending->classes;
        foreach ($classes + $engine->pending->functions as $key => $_) {
            $engine->apply($key);
        }
        Adoption::adoptExisting($classes);
    }

    /** The rules that do fit stay, because tasks may be relying on them. */
    public function giveUp(Throwable $cause): void
    {
        if (!$this->hasGivenUp) {
            $this->hasGivenUp = true;
            foreach ($this->framework->code() as $pattern) {
                Seam::blockBeneath($pattern);
            }
            Seam::log(
                "the rules for {$this->name} {$this->framework->versions()} do not fit this version, so calls "
                . "beneath {$this->name} block: {$cause->getMessage()}",
            );
        }
    }

    private function apply(string $key): void
    {
        $rules = $this->pending->classes[$key] ?? $this->pending->functions[$key] ?? null;
        if ($rules instanceof ClassRules && (class_exists($key, false) || trait_exists($key, false))) {
            unset($this->pending->classes[$key]);
            $this->applyToClass($key, $rules);
        } elseif ($rules instanceof FunctionRules && \function_exists($rules->name)) {
            unset($this->pending->functions[$key]);
            $this->attempt(fn() => $this->applyToFunction($key, $rules));
        }
    }

    private function applyToClass(string $key, ClassRules $rules): void
    {
        $class = $rules->name;
        $hasProperty = static fn(string $name): bool => property_exists($class, $name);
        $hasMethod = static fn(string $name): bool => method_exists($class, $name);
        $hasMember = static fn(string $it): bool => str_ends_with($it, '()')
            ? $hasMethod(substr($it, 0, -2))
            : $hasProperty($it);
        $hasSeam = static fn(string $name): bool => Seam::exists("{$key}::" . strtolower($name));

        $this->present($rules->uses, "{$class}::", $hasMember);
        $statics = $this->present($rules->statics, "{$class}::\$", $hasProperty);
        if ($statics !== []) {
            $this->attempt(static fn() => Isolation::properties($class, ...$statics));
        }
        foreach ($this->present($rules->atomic, "{$class}::", $hasMethod) as $method) {
            $this->attempt(static fn() => Isolation::atomicIn("{$class}::{$method}"));
        }
        foreach ($rules->advice as [$pattern, $advice]) {
            foreach ($this->present([$pattern], "the body of {$class}::", $hasSeam) as $method) {
                Advice::add($this, "{$key}::" . strtolower($method), $advice);
            }
        }
        $properties = $this->present($rules->instances, "{$class}::\$", $hasProperty);
        if ($properties !== []) {
            $isolate = static fn(object $object) => Isolation::properties($object, ...$properties);
            Adoption::add($key, fn(object $object) => $this->attempt($isolate, $object));
        }
        foreach ($rules->created as $created) {
            Adoption::add($key, fn(object $object) => $this->attempt($created, $object));
        }
        $this->attempt(fn() => $this->present($rules->needs, '', self::canLoad(...)));
        foreach ($rules->loaded as $loaded) {
            $this->attempt($loaded);
        }
    }

    private function applyToFunction(string $key, FunctionRules $rules): void
    {
        if ($rules->advice !== [] && !Seam::exists($key)) {
            throw new Mismatch("{$rules->name}() cannot be advised");
        }
        foreach ($rules->advice as $advice) {
            Advice::add($this, $key, $advice);
        }
        if ($rules->isAtomic) {
            Isolation::atomicIn($rules->name);
        }
        if ($rules->statics !== []) {
            $variables = (new ReflectionFunction($rules->name))->getStaticVariables();
            $has = static fn(string $name): bool => \array_key_exists($name, $variables);
            $statics = $this->present($rules->statics, "{$rules->name}()'s \$", $has);
            if ($statics !== []) {
                Isolation::statics($rules->name, ...$statics);
            }
        }
    }

    private static function canLoad(string $class): bool
    {
        return class_exists($class) || interface_exists($class, false) || trait_exists($class, false);
    }

    /**
     * @param list<string> $patterns Each is "name", "?name" or "old|new".
     * @param Closure(string): bool $exists
     * @return list<string>
     */
    private function present(array $patterns, string $prefix, Closure $exists): array
    {
        $names = [];
        foreach ($patterns as $pattern) {
            $found = array_filter(explode('|', ltrim($pattern, '?')), $exists);
            if ($found === [] && $pattern[0] !== '?') {
                $this->giveUp(new Mismatch("{$prefix}{$pattern} is missing"));
            }
            array_push($names, ...$found);
        }
        return $names;
    }

    private function attempt(Closure $step, object ...$arguments): void
    {
        try {
            $step(...$arguments);
        } catch (CancelledError $cancellation) {
            throw $cancellation;
        } catch (Throwable $error) {
            $this->giveUp($error);
        }
    }
}
