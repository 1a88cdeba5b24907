<?php

declare(strict_types=1);

use Scheduler\Isolation;

require_once __DIR__ . '/../support/serial.php';

class Base
{
    public static mixed $inherited = 'start';
    private mixed $secret = 'start';

    public function &secret(): mixed
    {
        return $this->secret;
    }
}

#[AllowDynamicProperties]
final class Service extends Base
{
    public static $plain = 'start';
    private static array|string $hidden = 'start';
    public $untyped = 'start';
    public array|string $typed = 'start';

    public static function &hidden(): array|string
    {
        return self::$hidden;
    }
}

function &remembered(): mixed
{
    static $value = 'start';

    return $value;
}

/** @return array<string, Closure> For each kind of variable, a function that returns a registered one by reference. */
function isolatedVariables(): array
{
    $service = new Service();
    $service->dynamic = 'start';
    $GLOBALS['current'] = 'start';
    Isolation::properties(Service::class, 'plain', 'hidden', 'inherited');
    Isolation::properties($service, 'untyped', 'typed', 'secret', 'dynamic');
    Isolation::globals('current');
    Isolation::statics('remembered', 'value');

    return [
        'static' => static fn&() => Service::$plain,
        'private typed static' => Service::hidden(...),
        'inherited static' => static fn&() => Base::$inherited,
        'property' => static fn&() => $service->untyped,
        'typed property' => static fn&() => $service->typed,
        'private property of the parent' => $service->secret(...),
        'dynamic property' => static fn&() => $service->dynamic,
        'global' => static fn&() => $GLOBALS['current'],
        'static variable' => remembered(...),
    ];
}

function assign(Closure $variable, mixed $value): void
{
    $reference = &$variable();
    $reference = $value;
}
