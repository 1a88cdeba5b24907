--TEST--
Property hooks, lazy objects and static variables with any initializer are watched
--SKIPIF--
<?php PHP_VERSION_ID >= 80400 || exit('skip they need PHP 8.4'); ?>
--INI--
fiber_scheduler.races=1
--FILE--
<?php
require __DIR__ . '/races.inc';

final class Profile
{
    private array $store = [];
    public string $backed = '' { set { $this->backed = trim($value); } }
    public string $virtual { get => $this->store['virtual']; set { $this->store['virtual'] = $value; } }
    public string $plain;
}

function initialized($me) { static $kept = strrev($me); $kept = $me; pause(); return str_contains($kept, $me); }

$profile = new Profile();
$lazy = new ReflectionClass(Profile::class)->newLazyGhost(fn (Profile $it) => null);
check('backed', function ($me) use ($profile) { $profile->backed = $me; pause(); return $profile->backed; });
check('virtual', function ($me) use ($profile) { $profile->virtual = $me; pause(); return $profile->virtual; });
check('lazy', function ($me) use ($lazy) { $lazy->plain = $me; pause(); return $lazy->plain; });
check('static', initialized(...));
?>
--EXPECT--
backed: Profile::$backed
virtual: Profile::$store
lazy: Profile::$plain
static: initialized()::$kept
