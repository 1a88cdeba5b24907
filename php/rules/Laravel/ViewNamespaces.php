<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use Scheduler\Rules\Call;

/** Markdown mail points "mail::" at its HTML components and then at its text ones. Added namespaces are shared. */
final class ViewNamespaces
{
    public static function replace(Call $call): mixed
    {
        if (!Own::isSelecting()) {
            unset(Own::$viewNamespaces[$call->argument(0)]);
            return $call->proceed();
        }
        Own::$viewNamespaces[$call->argument(0)] = (array) $call->argument(1);
        return null;
    }

    public static function find(Call $call): mixed
    {
        $shared = $call->get('hints');
        $call->set('hints', Own::$viewNamespaces + $shared);
        try {
            return $call->proceed();
        } finally {
            $call->set('hints', $shared);
        }
    }
}
