<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use Closure;
use Scheduler\Rules\Call;

/** A task that forgets the scoped services, as a queue worker does for each job, has its own from then on. */
final class Scopes
{
    private const KEY = 'its scope';

    public static function begin(Call $call): mixed
    {
        if (Services::isChoosing($call->object)) {
            Choice::make(Services::key($call->object, self::KEY), true, $call->object);
        }
        return Services::forget($call, self::names($call));
    }

    /** A deferred provider or an attribute makes a service scoped only when it is first asked for. */
    public static function of(Call $call, string $name): ?Choice
    {
        $scope = Own::$choices[Services::key($call->object, self::KEY)] ?? null;
        if ($scope === null) {
            return null;
        }
        // That binds what has an attribute.
        isset($call->get('bindings')[$name]) || $call->invoke('getConcrete', $name);
        return $call->object->isShared($name) && \in_array($name, self::names($call), true) ? $scope : null;
    }

    /** @return list<string> */
    private static function names(Call $call): array
    {
        $names = [];
        foreach ($call->get('scopedInstances') as $scoped) {
            array_push(
                $names,
                ...$scoped instanceof Closure ? $call->invoke('closureReturnTypes', $scoped) : [$scoped],
            );
        }
        return $names;
    }
}
