<?php

declare(strict_types=1);

namespace Scheduler\Rules\Symfony;

use Closure;
use Scheduler\CancelledError;
use Scheduler\Isolation;
use Scheduler\Rules\Lock;
use Scheduler\Rules\Members;
use WeakReference;

/** Each task has its own token. A lazy firewall still authenticates once, and every task starts from the outcome. */
final class LazyToken
{
    private bool $isDone = false;
    private ?object $token = null;

    private function __construct(
        private readonly WeakReference $storage,
        private readonly Closure $authenticate,
    ) {}

    public static function adopt(object $storage): void
    {
        self::share($storage);
        Isolation::properties($storage, 'token', 'initializer');
    }

    public static function share(object $storage): void
    {
        $initializer = Members::get($storage, 'initializer');
        if ($initializer !== null) {
            $lazy = new self(WeakReference::create($storage), $initializer(...));
            Members::set($storage, 'initializer', $lazy->initialize(...));
        }
    }

    private function initialize(): void
    {
        $storage = $this->storage->get();
        try {
            Lock::with($this, fn() => $this->isDone
                ? Members::set($storage, 'token', $this->token)
                : $this->run($storage));
        } finally {
            if (!$this->isDone) {
                Members::set($storage, 'initializer', $this->initialize(...));
            }
        }
    }

    private function run(object $storage): void
    {
        $isDone = true;
        try {
            ($this->authenticate)();
        } catch (CancelledError $cancellation) {
            $isDone = false;
            throw $cancellation;
        } finally {
            [$this->isDone, $this->token] = [$isDone, Members::get($storage, 'token')];
        }
    }
}
