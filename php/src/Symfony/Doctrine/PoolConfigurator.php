<?php

declare(strict_types=1);

namespace Scheduler\Symfony\Doctrine;

use Closure;
use Doctrine\DBAL\Connection;
use ReflectionProperty;

/** @internal Pools a connection service, whichever factory has made it. */
final class PoolConfigurator
{
    private readonly ?Closure $next;

    /** @param ?callable $next The configurator that the service had. */
    public function __construct(
        private readonly int $max,
        ?callable $next = null,
    ) {
        $this->next = $next === null ? null : $next(...);
    }

    public function __invoke(Connection $connection): void
    {
        $driver = $connection->getDriver();
        if (!$driver instanceof PoolDriver) {
            // DBAL applies middleware only in its own factory.
            $property = property_exists(Connection::class, 'driver') ? 'driver' : '_driver';
            (new ReflectionProperty(Connection::class, $property))->setValue(
                $connection,
                new PoolDriver($driver, $this->max),
            );
        }
        $this->next?->__invoke($connection);
    }
}
