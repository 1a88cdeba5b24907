--TEST--
Beneath a frame that is not known to be safe, a call blocks, and every deadline above it still holds
--EXTENSIONS--
curl
openssl
sockets
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$server = new LoopbackServer();
$select = function (string $path) use ($server) {
    $read = [$stream = stream_socket_client($server->address('tcp'))];
    fwrite($stream, "{$path}\n");
    $none = null;
    stream_select($read, $none, $none, null);

    return rtrim(fgets($stream));
};
$calls = [
    'file_get_contents' => fn (string $path) => file_get_contents($server->url($path)),
    'curl' => fn (string $path) => curl_exec(curlHandle($server->url($path))),
    'stream_select' => $select,
    'exec' => fn (string $path) => exec(str_contains($path, 'stall') ? 'exec sleep 600' : 'sleep 0.02; echo reply'),
    'sleep' => fn (string $path) => sleep(str_contains($path, 'stall') ? (PHP_VERSION_ID < 80_600 ? PHP_INT_MAX : 0xffff_ffff) : 0) ?: 'reply',
];
$scheduler = new Scheduler();
foreach ($calls as $name => $call) {
    $unsafely = fn (string $path) => fn () => beneathUnsafeFrame(fn () => $call($path));
    show($name, [
        'parks' => parks($unsafely('/delay/20/reply')),
        'result' => inTask($unsafely('/delay/20/reply')),
        'deadline' => outcome(fn () => $scheduler->timeout(0.05, $unsafely((new ServerLatch($server))->path('late')))),
    ]);
}

section('deadlines of callers that cannot run meanwhile');
$forever = fn () => beneathUnsafeFrame(fn () => sleep(600));
attempt('all', fn () => $scheduler->all([$forever], 0.02));
attempt('any', fn () => $scheduler->any([$forever], 0.02));
show('settle', array_map(resultOf(...), $scheduler->settle([fn () => 'quick', $forever, fn () => 'not started'], 0.2)));
attempt('nested', fn () => $scheduler->all([fn () => $scheduler->all([fn () => $scheduler->all([$forever])])], 0.02));
attempt('scope', fn () => $scheduler->timeout(0.02, fn () => $scheduler->scope(fn ($scope) => [$scope->spawn($forever), sleep(600)])));
attempt('map', fn () => $scheduler->timeout(0.02, fn () => iterator_to_array($scheduler->map([1], $forever, 1))));
$scheduler->spawn($forever);
attempt('run', fn () => $scheduler->run(0.02));
show('virtual time', Scheduler::simulate(fn () => [outcome(fn () => Scheduler::current()->all([$forever], 60)), since(0.0)]));

section('a wait for a task that cannot run meanwhile');
ini_set('default_socket_timeout', '1');
[$near, $far] = blockingPair();
stream_set_timeout($near, 600);
$isFree = false;
foreach (['silence' => fn () => fread($near, 1), 'retries' => function () use (&$isFree) { while (!$isFree) usleep(50_000); }] as $name => $wait) {
    $tasks = $scheduler->settle([fn () => beneathUnsafeFrame($wait), fn () => 'would release it'], PATIENCE);
    showMentions($name, $tasks[0]->error()->getMessage(), 'has blocked every task for 1 s beneath array_multisort()');
}
ini_restore('default_socket_timeout');

section('a shield hides them');
$shielded = fn () => $scheduler->shield(fn () => print beneathUnsafeFrame(fn () => usleep(300_000) ?? "slept\n"));
attempt('all', fn () => $scheduler->all([fn () => [$shielded(), sleep(600)]], 0.2));

section('reports name the frame');
showMentions('dump', Scheduler::dump(), 'waits blocked every task beneath array_multisort()');
showPhpRun(<<<'PHP'
    ini_set('fiber_scheduler.stall_ms', '10');
    $labels = [new class { function __toString() { usleep(300_000); return ''; } }, ''];
    $log = logOf(fn () => (new Scheduler())->all([fn () => array_multisort($labels, SORT_STRING)]));
    showMentions('stall log', $log, 'has held the loop', 'not safe to park beneath array_multisort()');
    PHP);
?>
--EXPECT--
file_get_contents: {parks: false, result: "reply", deadline: "throws TimeoutException"}
curl: {parks: false, result: "reply", deadline: "throws TimeoutException"}
stream_select: {parks: false, result: "reply", deadline: "throws TimeoutException"}
exec: {parks: false, result: "reply", deadline: "throws TimeoutException"}
sleep: {parks: false, result: "reply", deadline: "throws TimeoutException"}
-- deadlines of callers that cannot run meanwhile
all: throws TimeoutException
any: throws TimeoutException
settle: ["\"quick\"", "throws TimeoutException", "throws TimeoutException"]
nested: throws TimeoutException
scope: throws TimeoutException
map: throws TimeoutException
run: throws TimeoutException
virtual time: ["throws TimeoutException", 60]
-- a wait for a task that cannot run meanwhile
silence: complete
retries: complete
-- a shield hides them
slept
all: throws TimeoutException
-- reports name the frame
dump: complete
stall log: complete
exit status: 0
