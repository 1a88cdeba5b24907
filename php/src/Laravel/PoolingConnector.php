<?php

declare(strict_types=1);

namespace Scheduler\Laravel;

use Illuminate\Contracts\Config\Repository;
use Illuminate\Database\Connectors\ConnectorInterface;
use PDO;
use Scheduler\Pool;
use SensitiveParameter;

/** Puts a pool behind each PDO that a connector makes. Siblings go to the same host, and get the same session set-up. */
final class PoolingConnector implements ConnectorInterface
{
    private const DEFAULT_SIZE = 8;

    public function __construct(
        private readonly ConnectorInterface $connector,
        private readonly Repository $config,
    ) {}

    /** @param array<string, mixed> $config */
    public function connect(#[SensitiveParameter] array $config): PDO
    {
        $connector = $this->connector;
        $pdo = $connector->connect($config);
        $settings = $this->config->get('scheduler');
        $size = (int) ($settings['pools'][$config['name'] ?? ''] ?? $settings['pool'] ?? self::DEFAULT_SIZE);
        if ($size !== 1 && method_exists(Pool::class, 'behind')) {
            // Wrapped, so that a dump of the closure shows no password.
            $secret = new \SensitiveParameterValue($config);
            Pool::behind($pdo, static fn(): PDO => $connector->connect($secret->getValue()), $size);
        }
        return $pdo;
    }
}
