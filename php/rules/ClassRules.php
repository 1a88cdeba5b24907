<?php

declare(strict_types=1);

namespace Scheduler\Rules;

use Closure;

/**
 * The rules for one class or trait, which are applied once it is loaded and the request has spawned.
 *
 * A member that is missing is a {@see Mismatch}. Write "?name" for one that only some versions have, and "old|new"
 * where at least one must exist. A method's body must be in this class or trait, except for `atomic()` and `uses()`.
 */
final class ClassRules
{
    /** @var list<string> */
    public array $statics = [];
    /** @var list<string> */
    public array $instances = [];
    /** @var list<string> */
    public array $atomic = [];
    /** @var list<string> */
    public array $uses = [];
    /** @var list<string> */
    public array $needs = [];
    /** @var list<array{string, Closure(Call): mixed}> */
    public array $advice = [];
    /** @var list<Closure> */
    public array $created = [];
    /** @var list<Closure> */
    public array $loaded = [];
    public bool $isMadeWithoutConstructor = false;

    public function __construct(
        public readonly string $name,
    ) {}

    /** Gives each task its own value of these static properties. */
    public function statics(string ...$properties): self
    {
        array_push($this->statics, ...$properties);
        return $this;
    }

    /**
     * Gives each task its own value of these properties, in every instance. An object is adopted at the end of this
     * class's constructor or, if it has none, at its first call of one of this class's methods.
     */
    public function instances(string ...$properties): self
    {
        array_push($this->instances, ...$properties);
        return $this;
    }

    /** Calls $fn with each instance, when it is adopted. */
    public function created(Closure $fn): self
    {
        $this->created[] = $fn;
        return $this;
    }

    /** Adopts at each method too, for objects that are cloned or unserialized. */
    public function madeWithoutConstructor(): self
    {
        $this->isMadeWithoutConstructor = true;
        return $this;
    }

    /** Calls $fn once, with no other task in between. */
    public function loaded(Closure $fn): self
    {
        $this->loaded[] = $fn;
        return $this;
    }

    /** Runs these methods under the object's {@see Lock}, or the class's if they are static. */
    public function lock(string ...$methods): self
    {
        $advice = fn(Call $call): mixed => Lock::with($call->object ?? $this->name, $call->proceed(...));
        foreach ($methods as $method) {
            $this->around($method, $advice);
        }
        return $this;
    }

    /** Lets no other task run during these methods. */
    public function atomic(string ...$methods): self
    {
        array_push($this->atomic, ...$methods);
        return $this;
    }

    /** @param Closure(Call): mixed $advice Runs in the method's place. The first that is given is outermost. */
    public function around(string $method, Closure $advice): self
    {
        $this->advice[] = [$method, $advice];
        return $this;
    }

    /** @param Closure(Call): mixed $advice */
    public function before(string $method, Closure $advice): self
    {
        return $this->around($method, static function (Call $call) use ($advice): mixed {
            $advice($call);
            return $call->proceed();
        });
    }

    /** @param Closure(Call, mixed): mixed $advice Gets the result, and does not run if the method throws. */
    public function after(string $method, Closure $advice): self
    {
        return $this->around($method, static function (Call $call) use ($advice): mixed {
            $advice($call, $result = $call->proceed());
            return $result;
        });
    }

    /** Checks that the members which advice relies on exist. Write "name()" for a method. */
    public function uses(string ...$members): self
    {
        array_push($this->uses, ...$members);
        return $this;
    }

    /** Checks that these classes exist, by loading them. So none may extend or use this one. */
    public function needs(string ...$classes): self
    {
        array_push($this->needs, ...$classes);
        return $this;
    }

    public function adopts(): bool
    {
        return $this->instances !== [] || $this->created !== [];
    }
}
