<?php
namespace OpenTelemetry\Context;

final class FiberBoundContextStorageExecutionAwareBC
{
    public function __construct(private object $inner = new FiberBoundContextStorage()) {}

    public function __call(string $method, array $arguments): mixed
    {
        return $this->inner->$method(...$arguments);
    }
}
