<?php

declare(strict_types=1);

namespace Scheduler\Laravel;

use Closure;
use Illuminate\Contracts\Config\Repository;
use Illuminate\Database\Connectors\ConnectorInterface;
use InvalidArgumentException;
use PDO;
use Scheduler\Pool;
use SensitiveParameter;
use SensitiveParameterValue;
use WeakMap;

/** Puts a pool behind each PDO that a connector makes. Siblings go to the same host, and get the same session set-up. */
final class PoolingConnector implements ConnectorInterface
{
    private const DEFAULT_SIZE = 8;

    /** @var ?WeakMap<PDO, array{string, Closure(): PDO}> Each one's connection name, and how to make a sibling. */
    private static ?WeakMap $connected = null;

    public function __construct(
        private readonly ConnectorInterface $connector,
        private readonly Repository $config,
    ) {}

    /** For every pool without a size under its own name, also those that are open. */
    public static function raiseDefaultSize(int $size, Repository $settings): void
    {
        $settings->set('scheduler.pool', max($size, $settings->get('scheduler.pool') ?? self::DEFAULT_SIZE));
        foreach (self::$connected ?? [] as $pdo => [$name, $create]) {
            self::pool($pdo, $name, $create, $settings);
        }
    }

    /** @param array<string, mixed> $config */
    public function connect(#[SensitiveParameter] array $config): PDO
    {
        $connector = $this->connector;
        $pdo = $connector->connect($config);
        // Wrapped, so that a dump of the closure shows no password.
        $secret = new SensitiveParameterValue($config);
        $create = static fn(): PDO => $connector->connect($secret->getValue());
        self::$connected ??= new WeakMap();
        self::$connected[$pdo] = [$name = (string) ($config['name'] ?? ''), $create];
        self::pool($pdo, $name, $create, $this->config);
        return $pdo;
    }

    private static function pool(PDO $pdo, string $name, Closure $create, Repository $config): void
    {
        $settings = $config->get('scheduler');
        $size = $settings['pools'][$name] ?? $settings['pool'] ?? self::DEFAULT_SIZE;
        if ((int) $size < 1) {
            throw new InvalidArgumentException("The pool of [{$name}] in config/scheduler.php must be at least 1.");
        }
        if ((int) $size > 1) {
            Pool::behind($pdo, $create, (int) $size);
        }
    }
}
