--TEST--
With OpenTelemetry's default storage, a task starts in its spawner's context and raises no warning
--FILE--
<?php
use OpenTelemetry\Context\Context;

require __DIR__ . '/../support/serial.php';

spl_autoload_register(function (string $class) {
    $file = __DIR__ . '/opentelemetry/' . basename(strtr($class, '\\', '/')) . '.inc';
    str_starts_with($class, 'OpenTelemetry') && is_file($file) && require $file;
});
set_error_handler(fn () => print "a warning\n");

$path = fn () => Context::storage()->current()->path;
$span = function (string $name, Closure $body) use ($path) {
    $scope = Context::storage()->attach(new Context($path() . "/$name"));
    try { return $body(); } finally { $scope->detach(); }
};
$query = fn (string $name) => fn () => $span($name, fn () => [pause(), $path()][1]);

$scheduler = new Scheduler();
show('first used in a task', $scheduler->all([$query('a'), $query('b')]));
foreach (['job1', 'job2'] as $job) {
    show($job, $span($job, fn () => $scheduler->all([$query('a'), fn () => $span('b', fn () => $scheduler->all([$query('c')]))])));
}
show('detached', $span('job', fn () => $scheduler->spawn($query('a')))->await());
show('stand-in', $span('job', fn () => $scheduler->timeout(60, $query('a'))));
show("a user's Fiber", $scheduler->all([fn () => (new Fiber($path))->start()]));
?>
--EXPECT--
first used in a task: ["/a", "/b"]
job1: ["/job1/a", ["/job1/b/c"]]
job2: ["/job2/a", ["/job2/b/c"]]
detached: "/job/a"
stand-in: "/job/a"
a warning
a user's Fiber: [null]
