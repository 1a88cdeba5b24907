<?php

declare(strict_types=1);

namespace Scheduler\Rules\Symfony;

use Scheduler\Isolation;
use Scheduler\Rules\Call;

final class RouterContexts
{
    private const PROPERTIES = [
        'baseUrl',
        'pathInfo',
        'method',
        'host',
        'scheme',
        'httpPort',
        'httpsPort',
        'queryString',
        'parameters',
    ];

    public static function isolate(?object $context): void
    {
        if ($context !== null) {
            Isolation::properties($context, ...self::PROPERTIES);
        }
    }

    /** All tasks share the router's generator and matcher, whose context another task may have replaced. */
    public static function follow(Call $router, object $helper): void
    {
        if (method_exists($helper, 'setContext')) {
            $helper->setContext($router->get('context'));
        }
    }
}
