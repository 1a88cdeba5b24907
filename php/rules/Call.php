<?php

declare(strict_types=1);

namespace Scheduler\Rules;

use Closure;
use Scheduler\Rules\Engine\Advice;
use SensitiveParameter;

/** A call of a method or function, as its advice sees it. */
final class Call
{
    private bool $hasReturned = false;
    private mixed $result = null;

    /**
     * @param array<array-key, mixed> $arguments As passed, without defaults. References stay references.
     * @param ?object $object Null for a static method or a function.
     * @param string $class What `static::class` is in the method.
     * @param ?Advice $next What lies between this advice and the body.
     */
    public function __construct(
        private readonly Closure $body,
        #[SensitiveParameter]
        public array $arguments,
        public readonly ?object $object,
        public readonly string $class,
        private readonly ?Advice $next,
    ) {}

    /** Runs the rest of the advice and the body, with the arguments as they are now. */
    public function proceed(): mixed
    {
        $this->result = $this->next === null
            ? $this->runBody()
            : $this->next->run([$this->body, $this->arguments, $this->object, $this->class]);
        $this->hasReturned = true;
        return $this->result;
    }

    public function argument(int $position, mixed $default = null): mixed
    {
        return \array_key_exists($position, $this->arguments) ? $this->arguments[$position] : $default;
    }

    public function get(string $property): mixed
    {
        return Members::get($this->object ?? $this->class, $property);
    }

    public function set(string $property, mixed $value): void
    {
        Members::set($this->object ?? $this->class, $property, $value);
    }

    public function invoke(string $method, mixed ...$arguments): mixed
    {
        return Members::invoke($this->object ?? $this->class, $method, ...$arguments);
    }

    /** @internal Ends a call whose advice gave up, without running the body twice. */
    public function finish(): mixed
    {
        return $this->hasReturned ? $this->result : $this->proceed();
    }

    /** A seam lets the calls of this method through, and knows it by name. */
    private function runBody(): mixed
    {
        return ($this->body)(...$this->arguments);
    }
}
