<?php

declare(strict_types=1);

namespace App\Worker;

use App\Database;
use App\Kernel;
use Doctrine\ORM\EntityManager;
use Monolog\Logger;
use QueueApplication;
use Symfony\Bridge\Doctrine\Messenger\DoctrineClearEntityManagerWorkerSubscriber;
use Symfony\Bridge\Monolog\Handler\ConsoleHandler;
use Symfony\Component\DependencyInjection\Loader\Configurator\ContainerConfigurator;
use Symfony\Component\Messenger\Bridge\Doctrine\Transport\DoctrineTransportFactory;
use Symfony\Component\RateLimiter\Storage\InMemoryStorage;

use function Symfony\Component\DependencyInjection\Loader\Configurator\service;

require_once __DIR__ . '/../../../../support/queue/QueueApplication.php';
require_once __DIR__ . '/../../../../support/queue/QueueJob.php';
require_once __DIR__ . '/services.php';

/** The shop with queues, wired as DoctrineBundle and MonologBundle would. SHOP_QUEUE is "redis" or "database". */
final class QueueKernel extends Kernel
{
    public function boot(): void
    {
        [$prefix, $redeliver] = [getenv('SHOP_PREFIX'), 'redeliver_timeout=' . getenv('SHOP_REDELIVER')];
        $redis = 'redis://127.0.0.1:' . getenv('TEST_REDIS_PORT');
        $table = "doctrine://default?table_name={$prefix}_queue&auto_setup=0&{$redeliver}&queue_name=";
        foreach (['jobs', 'urgent', 'limited', 'failed'] as $name) {
            $_SERVER['SHOP_QUEUE_' . strtoupper($name)] =
                getenv('SHOP_QUEUE') === 'redis' && $name !== 'failed'
                    ? "{$redis}/{$prefix}_{$name}?{$redeliver}" . getenv('SHOP_QUEUE_OPTIONS')
                    : $table . $name . getenv('SHOP_QUEUE_OPTIONS');
        }
        $_SERVER['SHOP_SMTP'] = 'null://null';
        parent::boot();
    }

    protected function configureContainer(ContainerConfigurator $container): void
    {
        parent::configureContainer($container);
        $transport = static fn(string $name): array => [
            'dsn' => "%env(SHOP_QUEUE_{$name})%",
            'retry_strategy' => ['max_retries' => QueueApplication::TRIES - 1, 'delay' => 0],
        ];
        $container->extension('framework', [
            'lock' => [
                'default' => '%env(SHOP_REDIS)%',
                'file' => 'flock',
                'system' => extension_loaded('sysvsem') ? 'semaphore' : 'flock',
            ],
            'rate_limiter' => [
                'api' => [
                    'policy' => 'fixed_window',
                    'limit' => 3,
                    'interval' => '1 hour',
                    'lock_factory' => null,
                    'storage_service' => InMemoryStorage::class,
                ],
            ],
            'messenger' => [
                'failure_transport' => 'failed',
                'transports' => [
                    'jobs' => $transport('JOBS'),
                    'urgent' => $transport('URGENT'),
                    'limited' => $transport('LIMITED') + ['rate_limiter' => 'api'],
                    'failed' => $transport('FAILED'),
                    'noted' => 'noted://',
                ],
                'routing' => [Job::class => 'jobs', Chore::class => 'jobs', Parcel::class => 'jobs'],
            ],
        ]);

        $services = $container->services()->defaults()->autowire()->autoconfigure();
        $services
            ->set('logger', Logger::class)
            ->autowire(false)
            ->args(['app', [service(ConsoleHandler::class)], [service(Current::class)]]);
        $services->set(ConsoleHandler::class)->autowire(false);
        $services
            ->set(EntityManager::class, EntityManager::class)
            ->factory([Database::class, 'entityManager'])
            ->lazy()
            ->public();
        $services->set(Registry::class)->args([service('service_container')]);
        $services->set(DoctrineClearEntityManagerWorkerSubscriber::class)->args([service(Registry::class)]);
        $services
            ->set(DoctrineTransportFactory::class)
            ->args([service(Registry::class)])
            ->tag('messenger.transport_factory');
        $services->set(InMemoryStorage::class);
        $services->set(Chores::class)->arg('$locks', [
            'redis' => service('lock.default.factory'),
            'file' => service('lock.file.factory'),
            'system' => service('lock.system.factory'),
        ]);
        foreach ([
            Current::class,
            JobHandler::class,
            ParcelHandler::class,
            Events::class,
            NotedTransport::class,
        ] as $class) {
            $services->set($class);
        }
        $services->alias('test.bus', 'messenger.default_bus')->public();
        $services->alias('test.transports', 'messenger.receiver_locator')->public();
    }
}
