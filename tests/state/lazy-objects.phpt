--TEST--
A lazy object is built once, and others wait until it is
--SKIPIF--
<?php
if (PHP_VERSION_ID < 80400) {
    exit('skip lazy objects are new in PHP 8.4');
}
?>
--FILE--
<?php
require __DIR__ . '/../support/serial.php';

class Api
{
    public static int $built = 0;
    public string $token;
    public string $region = 'default';
    public array $calls = [];
    public function __construct()
    {
        self::$built++;
        $this->token = 'half';
        pause(2);
        gc_collect_cycles();
        [$this->token, $this->region] = ['secret', 'configured'];
    }
}
$class = new ReflectionClass(Api::class);
$kinds = [
    'ghost' => fn () => $class->newLazyGhost(fn ($api) => $api->__construct()),
    'proxy' => fn () => $class->newLazyProxy(fn () => new Api()),
];
$uses = [
    fn ($api) => $api->token,
    fn ($api) => $api->region,
    fn ($api) => isset($api->token),
    fn ($api) => get_object_vars($api),
    fn ($api) => json_encode([[$api]]),
    fn ($api) => serialize($api),
    fn ($api) => (clone $api)->token,
    fn ($api) => $api == clone $api,
    fn ($api) => (new ReflectionProperty($api, 'region'))->getValue($api),
    function ($api) { foreach ($api as $value) { return $value; } },
];
foreach ($kinds as $kind => $make) {
    compareWithSerial($kind, function () use ($make, $uses) {
        [$api, Api::$built] = [$make(), 0];
        $jobs = array_map(fn ($use) => fn () => [$use($api), Api::$built], $uses);
        return [...$jobs, ...$jobs];
    });
    compareWithSerial("{$kind}, written", function () use ($make) {
        $api = $make();
        return [fn () => isset($api->token), fn () => [$api->region = 'mine', $api->calls[] = 1, pause(9), $api->region]];
    });
}

$scheduler = new Scheduler();
section('the next task tries again after a failure');
$attempts = 0;
$api = $class->newLazyGhost(function ($api) use (&$attempts) {
    $api->__construct();
    $attempts++ > 0 || throw new Failure('first');
});
show('outcomes', $scheduler->all(array_fill(0, 2, fn () => outcome(fn () => $api->token))));

section("the initializer's children are let in, and nobody else");
$api = $class->newLazyGhost(fn ($api) => [$scheduler->all([
    function () use ($api) { $api->token = 'half'; pause(3); $api->token = 'whole'; },
    function () use ($api) { $api->region = 'child'; },
]), null][1]);
show('outcomes', $scheduler->all([fn () => $api->token, fn () => [pause(2), $api->token, $api->region]]));

section('cancelled while waiting');
$api = $class->newLazyGhost(fn () => $scheduler->sleep(INF));
$tasks = array_map(fn ($use) => $scheduler->spawn(fn () => $use($api)), $uses);
letTasksPark($scheduler);
array_map(fn ($task) => $task->cancel(), array_slice($tasks, 1));
show('outcomes', array_unique(array_map(fn ($task) => outcome($task->await(...)), array_slice($tasks, 1))));
$tasks[0]->cancel();
$scheduler->run();
show('lazy again', $class->isUninitializedLazyObject($api));
?>
--EXPECT--
ghost: as serial
ghost, written: as serial
proxy: as serial
proxy, written: as serial
-- the next task tries again after a failure
outcomes: ["throws Failure(first)", "\"secret\""]
-- the initializer's children are let in, and nobody else
outcomes: ["whole", [null, "whole", "child"]]
-- cancelled while waiting
outcomes: ["throws CancelledError"]
lazy again: true
