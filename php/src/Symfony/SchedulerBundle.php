<?php

declare(strict_types=1);

namespace Scheduler\Symfony;

use LogicException;
use Scheduler;
use Scheduler\SchedulerInterface;
use Scheduler\Symfony\DependencyInjection\ConsumeCommandPass;
use Scheduler\Symfony\DependencyInjection\PoolConnectionsPass;
use Scheduler\Task;
use Symfony\Component\Config\Definition\Configurator\DefinitionConfigurator;
use Symfony\Component\DependencyInjection\Compiler\PassConfig;
use Symfony\Component\DependencyInjection\ContainerBuilder;
use Symfony\Component\DependencyInjection\Loader\Configurator\ContainerConfigurator;
use Symfony\Component\DependencyInjection\Reference;
use Symfony\Component\HttpKernel\Bundle\AbstractBundle;
use Throwable;

/** Autowires `Scheduler`, pools DBAL's connections, logs unobserved failures, and adds `scheduler:consume`. */
final class SchedulerBundle extends AbstractBundle
{
    private const FAILURE_LOGGER = 'fiber_scheduler.failure_logger';

    /** The bundle whose container logs the failures. */
    private static ?self $reporter = null;

    /** Symfony has a Scheduler component, with settings of its own. */
    protected string $extensionAlias = 'fiber_scheduler';

    public function __construct()
    {
        if (!\extension_loaded('fiber_scheduler')) {
            throw new LogicException(
                'SchedulerBundle needs the fiber_scheduler extension, which this PHP ('
                . \PHP_SAPI
                . ') has not loaded.',
            );
        }
    }

    public function getPath(): string
    {
        return __DIR__;
    }

    public function configure(DefinitionConfigurator $definition): void
    {
        $root = $definition->rootNode()->children();
        $root
            ->floatNode('grace')
            ->info("How many seconds a cancelled task's clean-up may wait.")
            ->min(0)
            ->defaultValue(1.0);
        $pools = $root->arrayNode('pools')->addDefaultsIfNotSet()->children();
        $pools
            ->integerNode('max')
            ->info('How many connections each DBAL connection may open. 1 turns pooling off.')
            ->min(1)
            ->defaultValue(8);
        $pools
            ->arrayNode('connections')
            ->info("The same for single connections, by Doctrine's name or the service's id.")
            ->normalizeKeys(false)
            ->useAttributeAsKey('name')
            ->integerPrototype()
            ->min(1);
    }

    /** @param array{grace: float, pools: array{max: int, connections: array<string, int>}} $config */
    public function loadExtension(array $config, ContainerConfigurator $container, ContainerBuilder $builder): void
    {
        $builder->setParameter(PoolConnectionsPass::PARAMETER, $config['pools']);
        // Not shared, so that one service's run() does not wait for another's tasks.
        $builder
            ->register(Scheduler::class, Scheduler::class)
            ->setShared(false)
            ->setArguments([null, true, $config['grace']]);
        $builder->setAlias(SchedulerInterface::class, Scheduler::class);
        $builder
            ->register(self::FAILURE_LOGGER, FailureLogger::class)
            ->setPublic(true)
            ->setArguments([new Reference('logger')])
            ->addTag('monolog.logger', ['channel' => 'fiber_scheduler']);
    }

    public function build(ContainerBuilder $container): void
    {
        // By then, child definitions have their classes.
        $container->addCompilerPass(new PoolConnectionsPass(), PassConfig::TYPE_BEFORE_REMOVING);
        // After Messenger's and Monolog's passes, which give the stock command its arguments.
        $container->addCompilerPass(new ConsumeCommandPass(), priority: -256);
    }

    public function boot(): void
    {
        // A worker's slots each boot a kernel, and leave this to the console's.
        if (self::$reporter !== null && Task::current() !== null) {
            return;
        }
        self::$reporter = $this;
        $container = $this->container;
        Scheduler::onError(
            static fn(Throwable $error, Task $task) => $container->get(self::FAILURE_LOGGER)($error, $task),
        );
    }

    public function shutdown(): void
    {
        if (self::$reporter === $this) {
            self::$reporter = null;
            Scheduler::onError(null);
        }
    }
}
