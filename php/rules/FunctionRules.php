<?php

declare(strict_types=1);

namespace Scheduler\Rules;

use Closure;

/** The rules for one function. Each means what it does in {@see ClassRules}. */
final class FunctionRules
{
    /** @var list<string> */
    public array $statics = [];
    /** @var list<Closure(Call): mixed> */
    public array $advice = [];
    public bool $isAtomic = false;

    public function __construct(
        public readonly string $name,
    ) {}

    /** Gives each task its own value of these static variables. */
    public function statics(string ...$variables): self
    {
        array_push($this->statics, ...$variables);
        return $this;
    }

    public function lock(): self
    {
        return $this->around(fn(Call $call): mixed => Lock::with("{$this->name}()", $call->proceed(...)));
    }

    public function atomic(): self
    {
        $this->isAtomic = true;
        return $this;
    }

    /** @param Closure(Call): mixed $advice */
    public function around(Closure $advice): self
    {
        $this->advice[] = $advice;
        return $this;
    }

    /** @param Closure(Call): mixed $advice */
    public function before(Closure $advice): self
    {
        return $this->around(static function (Call $call) use ($advice): mixed {
            $advice($call);
            return $call->proceed();
        });
    }

    /** @param Closure(Call, mixed): mixed $advice */
    public function after(Closure $advice): self
    {
        return $this->around(static function (Call $call) use ($advice): mixed {
            $advice($call, $result = $call->proceed());
            return $result;
        });
    }
}
