<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use Scheduler\Isolation;
use Scheduler\Rules\Call;
use Scheduler\Rules\Members;

/** Who is signed in belongs to the task. That holds for a package's guard too, as far as it uses Laravel's names. */
final class Guards
{
    private const PROPERTIES = ['user', 'lastAttempted', 'viaRemember', 'loggedOut', 'recallAttempted', 'request'];

    public static function isolateAll(object $manager): void
    {
        array_map(self::isolate(...), Members::get($manager, 'guards'));
    }

    public static function isolate(object $guard): void
    {
        foreach (self::PROPERTIES as $name) {
            $property = property_exists($guard, $name) ? new \ReflectionProperty($guard, $name) : null;
            if ($property !== null && !$property->isReadOnly() && !$property->isStatic()) {
                Isolation::properties($guard, $name);
            }
        }
    }

    /** A "remember me" cookie signs its user in once. The next task finds that user in the session. */
    public static function user(Call $call): mixed
    {
        return (
            $call->object->hasUser()
                ? $call->proceed()
                : Flight::alone(spl_object_id($call->object) . ' finds its user', $call->proceed(...))
        );
    }
}
