--TEST--
Caches, lazy services, locks, children and isolated variables are no races
--INI--
fiber_scheduler.races=1
--FILE--
<?php
require __DIR__ . '/races.inc';

use Scheduler\{Isolation, Semaphore};

final class Service
{
    public static $instance, $cache = [], $log = [], $balance = 0, $shared, $isolated, $brief, $tenant;
    private array $memo = [];
    private array $nested = [];
    private array $known = [];
    private array $idle = [1, 2];
    private int $calls = 0;
    private int $total = 0;
    private stdClass $connection;
    public $own;

    public function memo($key) { return $this->memo[$key] ??= slow(strtoupper($key)); }
    public function nested($key) { $this->nested['group'][$key] = $key; pause(); return $this->nested['group'][$key]; }
    public function connection() { return $this->connection ??= slow(new stdClass()); }
    public function fetch() { pause(); $this->calls++; }
    public function add() { $this->total = $this->total + 1; }
    public function borrow() { return array_pop($this->idle); }
    public function giveBack($item) { $this->idle[] = $item; }

    public function known($key)
    {
        if (!array_key_exists($key, $this->known)) {
            $this->known[$key] = slow($key);
        }
        return $this->known[$key];
    }
}

function slow($value) { pause(); return $value; }

function isolated($me)
{
    static $variable;
    global $global, $service;
    Service::$isolated = $service->own = $global = $variable = $me;
    pause();
    return [Service::$isolated, $service->own, $global, $variable];
}

$service = new Service();
check('different keys', fn ($me) => [$service->memo($me), $service->memo($me)]);
check('the same key', fn () => [$service->memo('x'), pause(), $service->memo('x')]);
check('nested keys', $service->nested(...));
check('array_key_exists', $service->known(...));
check('lazy property', fn () => [$service->connection(), pause(), $service->connection()]);
check('singleton', function () { if (!Service::$instance) { Service::$instance = slow(new Service()); } pause(); return Service::$instance; });
check('own key', function ($me) { Service::$cache[$me] = 1; pause(); Service::$cache[$me]++; pause(); unset(Service::$cache[$me]); });
check('appending', function ($me) { Service::$log[] = $me; pause(); array_push(Service::$log, $me); });
check('counting in separate calls', function () use ($service) { $service->fetch(); $service->fetch(); });
check('updating in one step', function () use ($service) { $service->add(); pause(); $service->add(); });
check('pool', function () use ($service) { foreach ([1, 2] as $_) { $service->giveBack(slow($service->borrow())); pause(); } });
check('own objects', function ($me) { $own = new Service(); $own->own = $me; pause(); return $own->own; });
check('reused handles', function ($me) { for ($i = 0; $i < 3; $i++) { $own = new Service(); $own->own = "$me$i"; $own = null; pause(); } });
check('restored with no wait', function ($me) { foreach ([1, 2] as $_) { Service::$brief = $me; Service::$brief = null; pause(); } });
check('locals by reference', function ($me) { $local = $me; $set = function () use (&$local) { $local .= '!'; }; $set(); pause(); $set(); });

$lock = new Semaphore(1);
check('semaphore', function () use ($lock) {
    foreach ([1, 2] as $_) {
        $lock->acquire();
        Service::$balance = slow(Service::$balance) + 1;
        $lock->release();
    }
});
check('atomic', function ($me) {
    $set = function () use ($me) { Service::$tenant = $me; usleep(1); return Service::$tenant; };
    Isolation::atomic($set);
    pause();
    Isolation::atomic(fn () => Service::$tenant);
});
echo Service::$balance, "\n";

$idle = fn () => null;
check('a child\'s result', function () { Service::$shared = 1; (new Scheduler())->all([fn () => Service::$shared = 2]); return Service::$shared; }, $idle);
check('set for children', function () { Service::$tenant = 1; (new Scheduler())->all([fn () => Service::$tenant]); Service::$tenant = null; }, $idle);

Isolation::properties(Service::class, 'isolated');
Isolation::properties($service, 'own');
Isolation::globals('global');
Isolation::statics('isolated', 'variable');
check('isolated', isolated(...));
?>
--EXPECT--
different keys: quiet
the same key: quiet
nested keys: quiet
array_key_exists: quiet
lazy property: quiet
singleton: quiet
own key: quiet
appending: quiet
counting in separate calls: quiet
updating in one step: quiet
pool: quiet
own objects: quiet
reused handles: quiet
restored with no wait: quiet
locals by reference: quiet
semaphore: quiet
atomic: quiet
4
a child's result: quiet
set for children: quiet
isolated: quiet
