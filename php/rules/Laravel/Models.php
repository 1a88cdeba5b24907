<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use Illuminate\Database\Eloquent\Model;
use Scheduler\Rules\Call;
use Scheduler\Rules\Members;

final class Models
{
    public static function watch(): void
    {
        // Its guard against recursion would take another task's call on the same model for its own.
        if (property_exists(Model::class, 'recursionCache')) {
            Own::on('start', static function (): void {
                $calls = Members::get(Model::class, 'recursionCache');
                Members::set(Model::class, 'recursionCache', $calls === null ? null : clone $calls);
            });
        }
    }

    /** A model that another task has half booted still lacks its global scopes and observers. */
    public static function boot(Call $call): mixed
    {
        if (isset($call->get('booted')[$call->class]) && !isset(Flight::$running[$call->class])) {
            Setup::catchUp();
            return $call->proceed();
        }
        return Flight::alone($call->class, static fn(): mixed => Setup::complete($call->proceed(...)));
    }
}
