<?php

declare(strict_types=1);

namespace Scheduler\Rules\Carbon;

use Carbon\AbstractTranslator;
use Carbon\Factory;
use Scheduler\Isolation;
use Scheduler\Rules\Call;
use Scheduler\Rules\Framework;
use Scheduler\Rules\Rules;

/** The rules for Carbon: its locale, which Laravel switches with its own, and the time that a test has set. */
final class Carbon implements Framework
{
    public function versions(): string
    {
        return '2 and 3';
    }

    public function code(): array
    {
        return ['Carbon\*'];
    }

    public function define(Rules $rules): void
    {
        $rules
            ->class(AbstractTranslator::class)
            ->uses('initializing')
            ->before('setLocale', static function (Call $call): void {
                if (!$call->get('initializing')) {
                    Isolation::properties($call->object, 'locale');
                }
            });
        // Version 3 keeps it in a factory, and version 2 in each class.
        $rules->class(Factory::class)->instances('?testNow');
        $rules->class(\Carbon\Carbon::class)->statics('?testNow');
        $rules->class(\Carbon\CarbonImmutable::class)->statics('?testNow');
    }
}
