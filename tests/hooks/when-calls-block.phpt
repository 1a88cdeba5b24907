--TEST--
Outside tasks, and with hooks: false, calls block as in stock PHP
--EXTENSIONS--
curl
openssl
sockets
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$server = new LoopbackServer();
$calls = [
    'usleep' => fn () => usleep(20_000),
    'streams' => fn () => file_get_contents($server->url('/delay/20/x')),
    'curl' => fn () => curl_exec(curlHandle($server->url('/delay/20/x'))),
    'processes' => fn () => exec('sleep 0.02'),
];
$scheduler = new Scheduler();
$letsTasksRun = function (Closure $call) use ($scheduler): bool {
    $task = $scheduler->spawn(fn () => null);
    $call();
    $ran = $task->isDone();
    $task->await();

    return $ran;
};
foreach ($calls as $name => $call) {
    show($name, [
        'top level' => $letsTasksRun($call),
        'own Fiber' => $letsTasksRun(fn () => (new Fiber($call))->start()),
        'hooks off' => parks($call, new Scheduler(hooks: false)),
        'hooks off inside a task' => inTask(fn () => parks($call, new Scheduler(hooks: false))),
        'output handler' => parks(fn () => ob_start(fn () => substr((string) $call(), 0, 0)) && ob_end_flush()),
    ]);
}

section('calls that park');
[$stream, $peer] = blockingPair();
$read = fn () => fread($stream, 1);
foreach ([
    'task' => $read,
    'Fiber in a task' => fn () => (new Fiber($read))->start(),
    'generator' => fn () => iterator_to_array((fn () => yield $read())()),
    'callback of a built-in function' => fn () => array_map(fread(...), [$stream], [1]),
    'by name' => fn () => call_user_func('fread', $stream, 1),
    'named arguments' => fn () => fread(length: 1, stream: $stream),
    'Reflection' => fn () => (new ReflectionFunction('fread'))->invoke($stream, 1),
] as $name => $call) {
    show($name, $scheduler->settle([$call, fn () => fwrite($peer, 'x')], PATIENCE)[0]->state());
}
?>
--EXPECT--
usleep: {top level: false, own Fiber: false, hooks off: false, hooks off inside a task: false, output handler: false}
streams: {top level: false, own Fiber: false, hooks off: false, hooks off inside a task: false, output handler: false}
curl: {top level: false, own Fiber: false, hooks off: false, hooks off inside a task: false, output handler: false}
processes: {top level: false, own Fiber: false, hooks off: false, hooks off inside a task: false, output handler: false}
-- calls that park
task: Succeeded
Fiber in a task: Succeeded
generator: Succeeded
callback of a built-in function: Succeeded
by name: Succeeded
named arguments: Succeeded
Reflection: Succeeded
