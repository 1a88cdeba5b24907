<?php

declare(strict_types=1);

namespace Scheduler\Rules\Symfony;

use AMQPChannelException;
use Scheduler\Rules\Call;
use WeakMap;

/**
 * Messenger's AMQP transport replaces a channel that a cancellation has closed. Each channel numbers its deliveries
 * from one, so acknowledging an older delivery there would remove another message.
 */
final class AmqpDeliveries
{
    /** @var ?WeakMap<object, object> Each delivery's channel. */
    private static ?WeakMap $channels = null;

    public static function remember(Call $call, ?object $message): void
    {
        if ($message !== null) {
            self::$channels ??= new WeakMap();
            self::$channels[$message] = self::channel($call, $call->argument(0));
        }
    }

    public static function check(Call $call): void
    {
        $own = self::$channels[$call->argument(0)] ?? null;
        if ($own !== null && $own !== self::channel($call, $call->argument(1))) {
            throw new AMQPChannelException('The channel of this delivery is closed, so the broker delivers it again.');
        }
    }

    private static function channel(Call $call, string $queue): object
    {
        return $call->object->queue($queue)->getChannel();
    }
}
