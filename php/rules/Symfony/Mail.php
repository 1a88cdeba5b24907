<?php

declare(strict_types=1);

namespace Scheduler\Rules\Symfony;

use Error;
use Scheduler;
use Scheduler\Rules\Call;
use Scheduler\Rules\Lock;
use Symfony\Component\Mailer\Exception\TransportExceptionInterface;
use Symfony\Component\Mailer\Exception\UnexpectedResponseException;
use Throwable;

/** One task at a time talks to a transport's server. Messages are rendered outside the lock. */
final class Mail
{
    /** The transport tidies up after a failure too, but by then the next task would have begun its message. */
    public static function send(Call $call): mixed
    {
        return Lock::with($call->object, static function () use ($call): mixed {
            try {
                return $call->proceed();
            } catch (Throwable $error) {
                $isRefusal = $error instanceof UnexpectedResponseException && $error->getCode() !== 421;
                $isRefusal && $call->get('started') ? self::reset($call) : self::hangUp($call);
                throw $error;
            }
        });
    }

    public static function converse(Call $call): mixed
    {
        return Lock::with($call->object, static function () use ($call): mixed {
            try {
                return $call->proceed();
            } catch (Error $error) {
                // A cancellation, after which nobody knows what the server expects.
                self::hangUp($call);
                throw $error;
            }
        });
    }

    /** sendmail would take a message that was cut short for a whole one. */
    public static function pipe(Call $call): mixed
    {
        return Lock::with($call->object, static fn(): mixed => (new Scheduler())->shield($call->proceed(...)));
    }

    /** The transport keeps to its rate by sleeping after each message, which holds back only that task. */
    public static function throttle(Call $call): mixed
    {
        return $call->get('rate') > 0 ? Lock::with($call->object, $call->proceed(...)) : $call->proceed();
    }

    private static function reset(Call $call): void
    {
        try {
            $call->object->executeCommand("RSET\r\n", [250]);
        } catch (TransportExceptionInterface) {
            self::hangUp($call);
        }
    }

    private static function hangUp(Call $call): void
    {
        $call->set('started', false);
        try {
            $call->object->getStream()->terminate();
        } catch (TransportExceptionInterface) {
            // A process complains of being hung up on. The caller has the error that matters.
            return;
        }
    }
}
