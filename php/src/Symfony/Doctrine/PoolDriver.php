<?php

declare(strict_types=1);

namespace Scheduler\Symfony\Doctrine;

use Doctrine\DBAL\Driver;
use Doctrine\DBAL\Driver\Connection;
use Doctrine\DBAL\Driver\Middleware\AbstractDriverMiddleware;
use mysqli;
use PDO;
use Scheduler\Pool;
use SensitiveParameter;
use SensitiveParameterValue;

/** @internal Each connect gets a pool, so a reconnect does, and so do a primary and its replica. */
final class PoolDriver extends AbstractDriverMiddleware
{
    public function __construct(
        private readonly Driver $driver,
        private readonly int $max,
    ) {
        parent::__construct($driver);
    }

    public function connect(#[SensitiveParameter] array $params): Connection
    {
        $connection = $this->driver->connect($params);
        $native = $connection->getNativeConnection();
        if ($this->max > 1 && ($native instanceof PDO || $native instanceof mysqli)) {
            [$driver, $secret] = [$this->driver, new SensitiveParameterValue($params)];
            Pool::behind(
                $native,
                static fn() => $driver->connect($secret->getValue())->getNativeConnection(),
                $this->max,
            );
        }
        return $connection;
    }
}
