<?php

declare(strict_types=1);

namespace Scheduler\Symfony\Messenger;

use Psr\Cache\CacheItemPoolInterface;
use Psr\Container\ContainerInterface;
use Psr\Log\LoggerInterface;
use Symfony\Component\HttpKernel\KernelInterface;

/** @internal What the worker uses of the console's own container. No handler runs in that one. */
final class MainServices
{
    /** The bundle's setting. */
    public float $grace;

    public function __construct(
        public readonly KernelInterface $kernel,
        public readonly ContainerInterface $receivers,
        public readonly ?ContainerInterface $rateLimiters,
        public readonly ?CacheItemPoolInterface $restartSignals,
        public readonly ?LoggerInterface $logger,
    ) {}

    public function bootAnother(): KernelInterface
    {
        $kernel = clone $this->kernel;
        $kernel->boot();
        return $kernel;
    }
}
