<?php

declare(strict_types=1);

namespace Scheduler\Rules\WordPress;

use Scheduler\Rules\Call;
use Scheduler\Rules\Lock;
use Throwable;

/** The REST server is stored first, and only then gets its routes and hooks. Other tasks wait for those. */
final class Rest
{
    private static bool $isStarting = false;
    /** @var array<string, array{string, callable, array-key, ?int}> */
    private static array $hooks = [];

    public static function server(Call $call): mixed
    {
        if (self::$isStarting || !isset($GLOBALS['wp_rest_server'])) {
            Lock::with(self::class, static fn() => isset($GLOBALS['wp_rest_server']) || self::start($call));
        }
        if (!self::$isStarting) {
            Hooks::applyOnce(self::class, self::$hooks);
        }
        return $call->proceed();
    }

    private static function start(Call $call): bool
    {
        self::$isStarting = true;
        $before = Hooks::snapshot();
        try {
            $call->proceed();
            self::$hooks = Hooks::changesSince($before);
            return true;
        } catch (Throwable $error) {
            $GLOBALS['wp_rest_server'] = null;
            throw $error;
        } finally {
            self::$isStarting = false;
        }
    }
}
