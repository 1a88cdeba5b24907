<?php

declare(strict_types=1);

namespace Scheduler\Revolt\Internal;

use Closure;
use Revolt\EventLoop\InvalidCallbackError;

/**
 * One call of a microtask or a callback.
 *
 * @internal
 */
final class Job
{
    /**
     * @param array<array-key, mixed> $arguments
     * @param ?Callback $callback Held until the call returns or first suspends.
     */
    public function __construct(
        public readonly Closure $closure,
        private array $arguments = [],
        public ?Callback $callback = null,
    ) {}

    public function call(): void
    {
        $callbackId = $this->callback?->id;
        if (($this->closure)(...$this->takeArguments()) !== null && $callbackId !== null) {
            throw InvalidCallbackError::nonNullReturn($callbackId, $this->closure);
        }
    }

    /**
     * AMPHP relies on the closure being the only owner of its arguments.
     *
     * @return array<array-key, mixed>
     */
    private function takeArguments(): array
    {
        $arguments = $this->arguments;
        $this->arguments = [];

        return $arguments;
    }
}
