--TEST--
Tasks that use one magic property whose method waits all reach that method
--FILE--
<?php
require __DIR__ . '/../support/core.php';

class Remote
{
    public array $calls = [];
    public function __get($name) { return $this->call("get $name"); }
    public function __isset($name) { return (bool) $this->call("isset $name"); }
    public function __set($name, $value) { $this->call("set $name=$value"); }
    public function __unset($name) { $this->call("unset $name"); }
    private function call($call) { (new Scheduler())->sleep(0.001); return $this->calls[] = $call; }
}

$scheduler = new Scheduler();
$uses = [
    fn ($remote) => $remote->rate,
    fn ($remote) => isset($remote->rate),
    fn ($remote) => $remote->rate ?? 'unset',
    fn ($remote) => $remote->rate = 1,
    function ($remote) { unset($remote->rate); },
    function ($remote) { $fiber = new Fiber(fn () => $remote->rate); $fiber->start(); return $fiber->getReturn(); },
];
foreach ($uses as $use) {
    $remote = new Remote();
    $results = $scheduler->all([fn () => $use($remote), fn () => $use($remote)]);
    show(describe($results), array_count_values($remote->calls));
}

$remote = new Remote();
$read = fn ($name) => fn () => [$remote->$name, $remote->$name];
show('several properties', $scheduler->all([$read('a'), $read('b'), $read('a'), $read('c')]));

$task = $scheduler->spawn($read('a'));
$scheduler->yield();
show('top level and a task', [$remote->a, $task->await()]);

$task = $scheduler->spawn($read('a'));
$scheduler->yield();
$task->cancel();
attempt('cancelled', $task->await(...));
show('afterwards', $remote->a);
?>
--EXPECT--
["get rate", "get rate"]: {get rate: 2}
[true, true]: {isset rate: 2}
["get rate", "get rate"]: {isset rate: 2, get rate: 2}
[1, 1]: {set rate=1: 2}
[null, null]: {unset rate: 2}
["get rate", "get rate"]: {get rate: 2}
several properties: [["get a", "get a"], ["get b", "get b"], ["get a", "get a"], ["get c", "get c"]]
top level and a task: ["get a", ["get a", "get a"]]
cancelled: throws CancelledError
afterwards: "get a"
