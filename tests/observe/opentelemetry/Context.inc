<?php
// This folder stands in for open-telemetry/context: the same names and behaviour, with a context that is only a path.
namespace OpenTelemetry\Context;

final class Context
{
    private static ?object $storage = null;

    public function __construct(public string $path = '') {}

    public static function storage(): object
    {
        return self::$storage ??= new FiberBoundContextStorageExecutionAwareBC();
    }
}
