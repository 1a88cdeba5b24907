<?php

declare(strict_types=1);

namespace Scheduler\Symfony\DependencyInjection;

use Doctrine\DBAL\Connection;
use Scheduler\Symfony\Doctrine\PoolConfigurator;
use Symfony\Component\DependencyInjection\Compiler\CompilerPassInterface;
use Symfony\Component\DependencyInjection\ContainerBuilder;
use Symfony\Component\DependencyInjection\Definition;
use Symfony\Component\DependencyInjection\Exception\InvalidArgumentException;

/** @internal Pools every service that is a DBAL connection, whether DoctrineBundle or the application defines it. */
final class PoolConnectionsPass implements CompilerPassInterface
{
    public const PARAMETER = '.fiber_scheduler.pools';

    public function process(ContainerBuilder $container): void
    {
        /** @var array{max: int, connections: array<string, int>} $config */
        $config = $container->getParameter(self::PARAMETER);
        $ids = self::named($container);
        $sizes = [];
        foreach ($config['connections'] as $name => $max) {
            $sizes[$ids[$name] ?? $name] = $max;
        }
        foreach (self::connections($container) as $id) {
            $definition = $container->getDefinition($id);
            $max = $sizes[$id] ?? $config['max'];
            unset($sizes[$id]);
            $configurator = new Definition(PoolConfigurator::class, [$max, $definition->getConfigurator()]);
            $definition->setConfigurator([$configurator, '__invoke']);
        }
        if ($sizes !== []) {
            $unknown = implode('", "', array_keys($sizes));
            throw new InvalidArgumentException(
                "fiber_scheduler.pools.connections names \"{$unknown}\", which is no DBAL connection.",
            );
        }
    }

    /** @return list<string> The services' ids. */
    public static function connections(ContainerBuilder $container): array
    {
        $named = self::named($container);
        $ids = [];
        foreach ($container->getDefinitions() as $id => $definition) {
            if (\in_array($id, $named, true) || self::isConnection($container, $definition)) {
                $ids[] = $id;
            }
        }
        return $ids;
    }

    /** @return array<string, string> DoctrineBundle's ids, by their names. */
    private static function named(ContainerBuilder $container): array
    {
        return $container->hasParameter('doctrine.connections') ? $container->getParameter('doctrine.connections') : [];
    }

    /** It loads only likely classes, because those of unused services may need packages that are not installed. */
    private static function isConnection(ContainerBuilder $container, Definition $definition): bool
    {
        $class = (string) $definition->getClass();
        $isLikely = str_ends_with($class, 'Connection') || class_exists($class, false);
        return (
            $isLikely
            && !$definition->isAbstract()
            && !$definition->isSynthetic()
            && (class_exists($class, false) || $container->getReflectionClass($class, false) !== null)
            && is_a($class, Connection::class, true)
        );
    }
}
