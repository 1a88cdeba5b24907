<?php

declare(strict_types=1);

namespace Scheduler\Rules;

/** The rules of one framework, by what they apply to. */
final class Rules
{
    /** @var array<string, ClassRules> By key: the name in lower case. */
    public array $classes = [];
    /** @var array<string, FunctionRules> By key: the name in lower case, and "()". */
    public array $functions = [];

    /** @param string $name A class or a trait. It is never loaded for the sake of a rule. */
    public function class(string $name): ClassRules
    {
        return $this->classes[strtolower($name)] ??= new ClassRules($name);
    }

    public function function(string $name): FunctionRules
    {
        return $this->functions[strtolower($name) . '()'] ??= new FunctionRules($name);
    }
}
