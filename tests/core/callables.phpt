--TEST--
Every kind of callable can be a task, and arguments follow PHP's rules
--FILE--
<?php
require __DIR__ . '/../support/core.php';

class Service
{
    public function __invoke() { return 'invokable'; }
    public function __call($name, $arguments) { return "magic $name"; }
    public static function __callStatic($name, $arguments) { return "static magic $name"; }
    public static function build() { return static::class; }
    public function spawnHidden(Scheduler $scheduler) { return $scheduler->spawn([$this, 'hidden']); }
    private function hidden() { return 'private'; }
}
class Child extends Service {}
function &byReference() { static $value = 'reference'; return $value; }

$scheduler = new Scheduler();
$tasks = array_map($scheduler->spawn(...), [
    new Service(), [new Service(), 'a'], [new Service(), 'b'], 'Service::c', 'Child::build', 'byReference', 'php_sapi_name',
    fn () => yield 1,
]);
$tasks[] = (new Service())->spawnHidden($scheduler);
foreach ($tasks as $task) {
    echo outcome($task->await(...)), "\n";
}
attempt('too few arguments', $scheduler->spawn(fn ($needed) => 1)->await(...));
attempt('named arguments', fn () => $scheduler->spawn(name: 'named', task: fn () => 1)->name());
attempt('weak typing', fn () => $scheduler->sleep('0.001'));
attempt('strict typing', fn () => eval('declare(strict_types=1); (new Scheduler())->sleep("0.001");'));
?>
--EXPECT--
"invokable"
"magic a"
"magic b"
"static magic c"
"Child"
"reference"
"cli"
Generator
"private"
too few arguments: throws ArgumentCountError
named arguments: "named"
weak typing: null
strict typing: throws TypeError
