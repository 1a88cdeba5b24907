--TEST--
Memcached parks only its task, and tasks can share an object or a persistent id
--EXTENSIONS--
memcached
pcntl
--FILE--
<?php
require __DIR__ . '/support/memcached.php';

[$first, $second] = [ServerProcess::memcached(), ServerProcess::memcached()];
// Stores the token under its own name, on the server that the latch is in front of.
$stored = function (string $token) use ($first) {
    connectMemcached([$first->port])->set($token, $token);

    return $token;
};
$sending = fn (Closure $send, array $options = [], ?Closure $close = null) => new BlockingCall(
    latch: fn () => new HoldingProxy($first->port),
    client: fn (HoldingProxy $latch) => connectMemcached([$latch->port], $options),
    call: fn (Memcached $client, HoldingProxy $latch, string $token) => $send($client, $stored($token)),
    close: $close,
    shared: true,
);
$quit = fn (Memcached $client) => $client->quit();
$calls = [
    'get' => $sending(fn (Memcached $client, string $key) => $client->get($key), close: $quit),
    'binary set' => $sending(fn (Memcached $client, string $key) => $client->set($key, $key) ? $key : false, BINARY_PROTOCOL, $quit),
    'getDelayed' => $sending(fn (Memcached $client, string $key) => $client->getDelayed([$key]) ? $client->fetchAll()[0]['value'] : false, BINARY_PROTOCOL),
    'a persistent id' => new BlockingCall(
        latch: fn () => new HoldingProxy($first->port),
        client: fn () => uniqueName(),
        call: fn (string $id, HoldingProxy $latch, string $token) => connectMemcached([$latch->port], id: $id)->get($stored($token)),
        shared: true,
    ),
];
showEndings($calls);
showContract($calls);

$cases = [];
foreach (['text' => [], 'binary' => BINARY_PROTOCOL] as $protocol => $options) {
    $new = fn (array $more = []) => connectMemcached([$first->port, $second->port], $more + $options);
    $with = fn (Closure $call, array $more = []) => function () use ($new, $call, $more) {
        $client = $new($more);
        $client->flush();

        return [$call($client), $client->getResultCode(), $client->getResultMessage(), $client->getLastErrorCode()];
    };
    $pairs = ['a' => 1, 'b' => [2.5], 'c' => new ArrayObject([3]), 'd' => false];
    $cases += [
        "{$protocol}: several servers" => $with(fn ($client) => [$client->setMulti($pairs), $client->getMulti(['a', 'b', 'c', 'd', 'e'], Memcached::GET_PRESERVE_ORDER)]),
        "{$protocol}: a large value" => $with(fn ($client) => [$client->set('a', str_repeat('x', 900_000)), strlen($client->get('a'))], [Memcached::OPT_COMPRESSION => false]),
        "{$protocol}: a miss" => $with(fn ($client) => $client->get('none')),
        "{$protocol}: cas" => $with(fn ($client) => [$client->add('a', 1), $cas = $client->get('a', null, Memcached::GET_EXTENDED)['cas'], $client->increment('a'), $client->cas($cas, 'a', 5)][3]),
        "{$protocol}: read through" => $with(fn ($client) => [$client->get('a', fn ($client, $key, &$value) => (bool) ($value = 'made')), $client->get('a')]),
        "{$protocol}: a callback for each" => $with(fn ($client) => [$client->set('a', 1), $client->getDelayed(['a', 'b'], false, fn ($client, $item) => trigger_error($item['key']))]),
        "{$protocol}: a warning" => $with(fn ($client) => $client->append('a', 'b')),
    ];
}
$cases['refused'] = fn () => [($client = connectMemcached([refusingPort()]))->get('a'), $client->getResultCode(), $client->set('a', 1), $client->getResultCode()];
$silent = stream_socket_server('127.0.0.1:0');
$cases['the client times out'] = fn () => [($client = connectMemcached([portOf($silent)], [Memcached::OPT_POLL_TIMEOUT => 10]))->get('a'), $client->getResultCode()];
showParity($cases);

$scheduler = new Scheduler();
section('each task has its own outcome');
$client = connectMemcached([$first->port, refusingPort()], [Memcached::OPT_REMOVE_FAILED_SERVERS => false], uniqueName());
$key = keyOn($client, $first->port, uniqueName());
$done = new ArrayObject();
$later = fn (Closure $call) => function () use ($call, $client, $scheduler, $done) {
    $done[] = $call();
    runUntil($scheduler, 'all have called', fn () => count($done) === 4);

    return [$client->getResultMessage(), $client->getLastErrorErrno() !== 0, $scheduler->all([$client->getResultCode(...)])[0]];
};
show('outcomes', $scheduler->all([
    $later(fn () => $client->get($key)),
    $later(fn () => $client->set(keyOn($client, refusingPort()), 1)),
    $later(fn () => $client->set($key, 1)),
    $later(fn () => $client->add($key, 1)),
]));

section('delayed results wait for their task');
$client = connectMemcached([$first->port, $second->port], BINARY_PROTOCOL);
$keys = [keyOn($client, $first->port), keyOn($client, $second->port)];
$client->setMulti(array_fill_keys($keys, 'delayed'));
$other = fn () => [$client->add($keys[0], 'other'), $client->getResultMessage()];
show('fetched', $scheduler->all([
    fn () => [$client->getDelayed($keys), usleep(1000), $client->fetch()['value'], usleep(1000), $client->fetch()['value'], $client->fetch()],
    $other,
]));
$asked = new Scheduler\Deferred();
$waiting = $scheduler->spawn(fn () => [$client->getDelayed($keys), $asked->resolve(), sleep(3600)]);
$asked->await();
$waiting->cancel();
show('never fetched', inTask($other));
$giveUp = fn () => outcome(fn () => $scheduler->timeout(0.001, fn () => [$scheduler->shield(fn () => $client->getDelayed($keys)), sleep(3600)]));
show('a deadline that is caught', inTask(fn () => [$giveUp(), inTask($other), $giveUp(), $other()]));

section('a cancellation with replies owed by two servers');
foreach (['text' => [], 'binary' => BINARY_PROTOCOL, 'buffered' => [Memcached::OPT_BUFFER_WRITES => true], 'no replies' => [Memcached::OPT_NOREPLY => true]] as $name => $options) {
    $proxies = [new HoldingProxy($first->port), new HoldingProxy($second->port)];
    $client = connectMemcached(array_column($proxies, 'port'), $options);
    $keys = array_map(fn (HoldingProxy $proxy) => keyOn($client, $proxy->port, uniqueName()), $proxies);
    if (in_array($name, ['buffered', 'no replies'], true)) {
        inTask(fn () => $client->setMulti(array_fill_keys($keys, 'written before')));
    }
    $task = $scheduler->spawn(fn () => $client->getMulti($keys));
    runUntilHeld($scheduler, $proxies[0], $task);
    $task->cancel();
    echo "{$name}: ", resultOf($task), ', ';
    array_map(fn (HoldingProxy $proxy) => $proxy->open(), $proxies);
    $next = fn (string $key) => [$client->add($key, 'added'), $client->get($key)][1];
    if (in_array($name, ['buffered', 'no replies'], true)) {
        runUntil($scheduler, 'the writes arrive', fn () => connectMemcached([$first->port])->get($keys[0]) && connectMemcached([$second->port])->get($keys[1]));
    }
    echo describe(inTask(fn () => array_map($next, $keys))), "\n";
    // Freeing a client that buffers would wait for the proxies, with no task running.
    inTask($client->quit(...));
}

section('a cancelled setMulti() gives no server up');
$proxy = new HoldingProxy($first->port);
$client = connectMemcached([$proxy->port, $second->port]);
$pairs = [keyOn($client, $proxy->port) => 1, keyOn($client, $second->port) => 2, keyOn($client, $proxy->port, 'more') => 3];
$task = $scheduler->spawn(fn () => $client->setMulti($pairs));
runUntilHeld($scheduler, $proxy, $task);
$task->cancel();
echo resultOf($task), "\n";
$proxy->open();
show('then', inTask(fn () => [$client->setMulti($pairs), array_sum($client->getMulti(array_keys($pairs))), $client->getOption(Memcached::OPT_SERVER_TIMEOUT_LIMIT)]));

section('two tasks make the same persistent id');
$id = uniqueName();
$setUp = fn (Memcached $client) => [$scheduler->yield(), $client->addServer('127.0.0.1', $first->port)];
$clients = $scheduler->all(array_fill(0, 2, fn () => new Memcached($id, $setUp)));
show('pristine, and working', array_map(fn (Memcached $client) => [$client->isPristine(), $client->set('a', 1)], $clients));
?>
--EXPECT--
endings: [exit()] [fatal error] [uncaught exception] [exit() outside tasks]
get: overlap cancel deadline close share queue
binary set: overlap cancel deadline close share queue
getDelayed: overlap cancel deadline share queue
a persistent id: overlap cancel deadline share queue
same as in plain PHP: 16 of 16
-- each task has its own outcome
outcomes: [["NOT FOUND", false, 16], ["CONNECTION FAILURE", true, 3], ["SUCCESS", false, 0], ["NOT STORED", false, 14]]
-- delayed results wait for their task
fetched: [[true, null, "delayed", null, "delayed", false], [false, "CONNECTION DATA EXISTS"]]
never fetched: [false, "CONNECTION DATA EXISTS"]
a deadline that is caught: ["throws TimeoutException", [false, "CONNECTION DATA EXISTS"], "throws TimeoutException", [false, "CONNECTION DATA EXISTS"]]
-- a cancellation with replies owed by two servers
text: throws CancelledError, ["added", "added"]
binary: throws CancelledError, ["added", "added"]
buffered: throws CancelledError, ["written before", "written before"]
no replies: throws CancelledError, ["written before", "written before"]
-- a cancelled setMulti() gives no server up
throws CancelledError
then: [true, 6, 0]
-- two tasks make the same persistent id
pristine, and working: [[true, true], [false, true]]
