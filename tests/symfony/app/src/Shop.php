<?php

declare(strict_types=1);

namespace App;

use Closure;
use Doctrine\DBAL\Connection;
use Doctrine\ORM\EntityManagerInterface;
use Psr\Container\ContainerInterface;
use Symfony\Bundle\SecurityBundle\Security;
use Symfony\Component\Form\FormFactoryInterface;
use Symfony\Component\HttpFoundation\RequestStack;
use Symfony\Component\HttpFoundation\Response;
use Symfony\Component\HttpKernel\Attribute\AsController;
use Symfony\Component\Mailer\MailerInterface;
use Symfony\Component\Messenger\MessageBusInterface;
use Symfony\Component\Routing\RouterInterface;
use Symfony\Component\Security\Core\Authentication\Token\Storage\TokenStorageInterface;
use Symfony\Component\Translation\LocaleSwitcher;
use Symfony\Component\Validator\Validator\ValidatorInterface;
use Symfony\Contracts\Cache\CacheInterface;
use Symfony\Contracts\Cache\TagAwareCacheInterface;
use Symfony\Contracts\HttpClient\HttpClientInterface;
use Symfony\Contracts\Service\ServiceSubscriberInterface;
use Symfony\Contracts\Translation\TranslatorInterface;
use Twig\Environment;

/** The controller. Its properties are services, each built when a test first uses it. */
#[AsController]
final class Shop implements ServiceSubscriberInterface
{
    public function __construct(
        private readonly ContainerInterface $services,
    ) {}

    public static function getSubscribedServices(): array
    {
        return [
            'bus' => MessageBusInterface::class,
            'cache' => CacheInterface::class,
            'cacheTagged' => TagAwareCacheInterface::class,
            'db' => Connection::class,
            'em' => EntityManagerInterface::class,
            'forms' => FormFactoryInterface::class,
            'http' => HttpClientInterface::class,
            'journal' => Journal::class,
            'lazyClient' => LazyClient::class,
            'locales' => LocaleSwitcher::class,
            'mailer' => MailerInterface::class,
            'privateClient' => PrivateClient::class,
            'requests' => RequestStack::class,
            'router' => RouterInterface::class,
            'scheduler' => '?Scheduler',
            'security' => Security::class,
            'tokens' => TokenStorageInterface::class,
            'translator' => TranslatorInterface::class,
            'twig' => Environment::class,
            'validator' => ValidatorInterface::class,
        ];
    }

    public function __get(string $name): object
    {
        return $this->services->get($name);
    }

    /** @param Closure(self): string $action The test's code, from the request's attributes. */
    public function run(Closure $action): Response
    {
        return new Response($action($this));
    }

    public function product(string $name): Response
    {
        slowly();

        return new Response($this->twig->render('product.txt.twig', ['name' => $name]));
    }
}
