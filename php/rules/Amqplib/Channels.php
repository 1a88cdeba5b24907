<?php

declare(strict_types=1);

namespace Scheduler\Rules\Amqplib;

use PhpAmqpLib\Channel\AMQPChannel;
use PhpAmqpLib\Connection\AbstractConnection;
use PhpAmqpLib\Exception\AMQPConnectionClosedException;
use PhpAmqpLib\Exception\AMQPNoDataException;
use Scheduler\Rules\Call;
use Scheduler\Rules\Lock;
use Scheduler\Rules\Members;

/** A channel's frames go to the task that holds its lock. A consumer takes that only once something has come. */
final class Channels
{
    public static function wait(Call $call): mixed
    {
        $connection = $call->get('connection');
        if ($connection === null) {
            return $call->proceed();
        }
        $wait = static fn(): mixed => Wire::closingIfCancelled($connection, $call->proceed(...));
        return match (true) {
            !$call->object instanceof AMQPChannel => $wait(),
            $call->argument(0) !== null => Lock::with($call->object, $wait),
            default => Wire::closingIfCancelled($connection, static fn(): mixed => self::listen($call, $connection)),
        };
    }

    /** The batch is emptied after its write, with whatever was added meanwhile. */
    public static function batch(Call $call): mixed
    {
        $connection = $call->get('connection');
        return $connection === null ? $call->proceed() : Wire::of($connection)->writing($call->proceed(...));
    }

    /** It also returns if another task has taken what came, since that may be what the caller's loop waits for. */
    private static function listen(Call $call, AbstractConnection $connection): mixed
    {
        $hasWork = static fn(): bool => !$call->get('frame_queue')->isEmpty() || $call->get('method_queue') !== [];
        try {
            $hasWork() || self::awaitFrame($call, $connection);
        } catch (AMQPNoDataException) {
            return null;
        } catch (AMQPConnectionClosedException $error) {
            $call->invoke('do_close');
            throw $error;
        }
        return Lock::with($call->object, static fn(): mixed => $hasWork() ? $call->proceed() : null);
    }

    private static function awaitFrame(Call $call, AbstractConnection $connection): void
    {
        [$wire, $id] = [Wire::of($connection), $call->object->getChannelId()];
        $before = $wire->framesFor($id);
        $hasCome = static fn(): bool => $wire->framesFor($id) !== $before;
        $left = $wire->waitWhileOtherReads($hasCome, $call->argument(1) === true ? null : $call->argument(2, 0));
        if (!$hasCome()) {
            $frame = Members::invoke($connection, 'wait_channel', $id, $left);
            $call->get('frame_queue')->enqueue($frame);
        }
    }
}
