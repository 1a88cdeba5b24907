<?php

declare(strict_types=1);

namespace Scheduler\Rules\Symfony;

use Scheduler\CancelledError;
use Scheduler\Rules\Call;

final class Catalogues
{
    /** The translator stores a catalogue before it fills it, and would keep one that a deadline left half full. */
    public static function load(Call $call): mixed
    {
        $before = $call->get('catalogues');
        try {
            return $call->proceed();
        } catch (CancelledError $cancellation) {
            $call->set('catalogues', $before);
            throw $cancellation;
        }
    }
}
