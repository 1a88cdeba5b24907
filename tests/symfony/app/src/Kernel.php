<?php

declare(strict_types=1);

namespace App;

use Doctrine\DBAL\Connection;
use Doctrine\ORM\EntityManager;
use Doctrine\ORM\EntityManagerInterface;
use Scheduler\Symfony\SchedulerBundle;
use Symfony\Bundle\FrameworkBundle\FrameworkBundle;
use Symfony\Bundle\FrameworkBundle\Kernel\MicroKernelTrait;
use Symfony\Bundle\SecurityBundle\SecurityBundle;
use Symfony\Bundle\TwigBundle\TwigBundle;
use Symfony\Component\DependencyInjection\Definition;
use Symfony\Component\DependencyInjection\Loader\Configurator\ContainerConfigurator;
use Symfony\Component\HttpKernel\Kernel as BaseKernel;
use Symfony\Component\HttpKernel\Log\Logger;
use Symfony\Component\Routing\Loader\Configurator\RoutingConfigurator;
use Twig\Extension\SandboxExtension;
use Twig\Sandbox\SecurityPolicy;

use function Symfony\Component\DependencyInjection\Loader\Configurator\service;

require_once __DIR__ . '/services.php';

class Kernel extends BaseKernel
{
    use MicroKernelTrait;

    public function __construct(
        private readonly bool $hasPackage,
        bool $debug = false,
    ) {
        parent::__construct(($hasPackage ? 'package' : 'plain') . ($debug ? 'debug' : ''), $debug);
    }

    public function registerBundles(): iterable
    {
        return [
            new FrameworkBundle(),
            new SecurityBundle(),
            new TwigBundle(),
            ...($this->hasPackage ? [new SchedulerBundle()] : []),
        ];
    }

    public function getProjectDir(): string
    {
        return dirname(__DIR__);
    }

    /** The tests of one run share it, since compiling takes longer than they do. */
    public function getCacheDir(): string
    {
        return getenv('SHOP_CACHE') . '/' . strtr(static::class, '\\', '_') . "_{$this->environment}";
    }

    public function getLogDir(): string
    {
        return $this->getCacheDir();
    }

    protected function configureContainer(ContainerConfigurator $container): void
    {
        $container->extension('framework', [
            'secret' => 'test',
            'http_method_override' => false,
            'handle_all_throwables' => true,
            'default_locale' => 'en',
            'translator' => ['default_path' => '%kernel.project_dir%/translations'],
            'validation' => ['enabled' => true],
            'form' => ['enabled' => true],
            'csrf_protection' => false,
            'http_client' => ['enabled' => true],
            'mailer' => ['dsn' => '%env(SHOP_SMTP)%'],
            'messenger' => ['enabled' => true],
            'cache' => [
                'app' => 'cache.adapter.redis',
                'default_redis_provider' => '%env(SHOP_REDIS)%',
                'pools' => ['cache.tagged' => ['adapter' => 'cache.app', 'tags' => true]],
            ],
        ]);
        $container->extension('security', [
            'providers' => ['users' => ['memory' => null]],
            'firewalls' => ['main' => ['lazy' => true, 'custom_authenticators' => [Authenticator::class]]],
        ]);

        $services = $container->services()->defaults()->autowire()->autoconfigure();
        $services->set('logger', Logger::class)->args(['error'])->autowire(false);
        $services->set(Connection::class)->factory([Database::class, 'connect'])->public();
        $services->set(EntityManager::class)->factory([Database::class, 'entityManager']);
        $services->alias(EntityManagerInterface::class, EntityManager::class)->public();
        $services->set(Shop::class)->public();
        $services->set(Journal::class);
        $services->set(PublicClient::class)->public()->call('setToken', [service(Credentials::class)]);
        $services->set(LazyClient::class)->lazy();
        foreach ([
            Credentials::class,
            PrivateClient::class,
            Authenticator::class,
            AdminVoter::class,
            KnownCustomerValidator::class,
            OrderHandler::class,
            SlowExtension::class,
        ] as $class) {
            $services->set($class);
        }
        $services
            ->set(SandboxExtension::class)
            ->autowire(false)
            ->args([new Definition(SecurityPolicy::class, [[], ['escape'], [], [], ['slowly']])]);
    }

    protected function configureRoutes(RoutingConfigurator $routes): void
    {
        $routes->add('run', '/run')->controller([Shop::class, 'run']);
        $routes->add('product', '/{_locale}/product/{name}')->controller([Shop::class, 'product']);
    }
}
