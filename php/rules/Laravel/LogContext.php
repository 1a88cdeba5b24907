<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use Illuminate\Log\Logger;
use Scheduler\Rules\Call;
use Scheduler\Rules\Members;
use WeakMap;
use WeakReference;

/** A channel gets the shared context when it is made. Made in one task, it still lacks that of each other task. */
final class LogContext
{
    /** @var ?WeakMap<object, array<string, mixed>> The context that each such channel has of its own. */
    private static ?WeakMap $late = null;

    public static function channel(Call $call): mixed
    {
        $isNew = !isset($call->get('channels')[$call->argument(0) ?? '']);
        $channel = $call->proceed();
        if (!$channel instanceof Logger || (Own::$channels[spl_object_id($channel)] ?? null)?->get() === $channel) {
            return $channel;
        }
        $context = Members::get($channel, 'context');
        if ($isNew) {
            self::$late ??= new WeakMap();
            self::$late[$channel] = array_diff_key($context, $call->get('sharedContext'));
        } elseif (isset(self::$late[$channel])) {
            $channel->withContext(array_merge(self::$late[$channel], $call->get('sharedContext'), $context));
        }
        Own::$channels[spl_object_id($channel)] = WeakReference::create($channel);
        return $channel;
    }
}
