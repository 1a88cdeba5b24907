<?php

declare(strict_types=1);

namespace Scheduler\Symfony\DependencyInjection;

use Scheduler;
use Scheduler\Symfony\Messenger\ConsumeCommand;
use Scheduler\Symfony\Messenger\MainServices;
use Scheduler\Symfony\Messenger\SlotServices;
use Symfony\Component\DependencyInjection\Argument\IteratorArgument;
use Symfony\Component\DependencyInjection\Compiler\CompilerPassInterface;
use Symfony\Component\DependencyInjection\ContainerBuilder;
use Symfony\Component\DependencyInjection\ContainerInterface;
use Symfony\Component\DependencyInjection\Definition;
use Symfony\Component\DependencyInjection\Reference;

/** @internal Adds `scheduler:consume` wherever there is `messenger:consume`, with the same services. */
final class ConsumeCommandPass implements CompilerPassInterface
{
    private const STOCK = 'console.command.messenger_consume_messages';

    public function process(ContainerBuilder $container): void
    {
        if (!$container->hasDefinition(self::STOCK)) {
            return;
        }
        $arguments = $container->getDefinition(self::STOCK)->getArguments();
        [1 => $receivers, 3 => $logger, 7 => $rateLimiters] = $arguments;
        $restartSignals = new Reference(
            'cache.messenger.restart_workers_signal',
            ContainerInterface::NULL_ON_INVALID_REFERENCE,
        );
        $main = new Definition(MainServices::class, [
            new Reference('kernel'),
            $receivers,
            $rateLimiters,
            $restartSignals,
            $logger,
        ]);
        $main->setProperty('grace', $container->getDefinition(Scheduler::class)->getArgument(2));
        $container
            ->register(ConsumeCommand::class, ConsumeCommand::class)
            ->setArguments($arguments)
            ->addMethodCall('setServices', [$main])
            ->addTag('console.command');

        $connections = array_map(
            static fn(string $id) => new Reference($id, ContainerInterface::IGNORE_ON_UNINITIALIZED_REFERENCE),
            PoolConnectionsPass::connections($container),
        );
        $container
            ->register(SlotServices::class, SlotServices::class)
            ->setPublic(true)
            ->setArguments([new IteratorArgument($connections), ...$arguments]);
    }
}
