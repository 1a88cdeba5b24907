--TEST--
Nobody gets the reply that stopped code was owed, and a socket that nobody reads stays open
--EXTENSIONS--
openssl
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$server = new LoopbackServer();
$scheduler = new Scheduler();
$stops = [
    'a deadline' => fn (Closure $body) => outcome(fn () => $scheduler->timeout(0.02, $body)),
    'a deadline inside a task' => fn (Closure $body) => inTask(fn () => outcome(fn () => $scheduler->timeout(0.02, $body))),
    'cancel()' => function (Closure $body) use ($scheduler) {
        $task = $scheduler->spawn($body);
        $scheduler->sleep(0.02);
        $task->cancel();
        $scheduler->run();
    },
    'a cancellation that is caught' => fn (Closure $body) => $scheduler->settle([fn () => outcome($body)], 0.02),
    "a sibling's failure" => fn (Closure $body) => outcome(fn () => $scheduler->all([$body, after(0.02, new Failure())])),
];
$persistent = fn () => stream_socket_client($server->address(), flags: STREAM_CLIENT_CONNECT | STREAM_CLIENT_PERSISTENT);
foreach ($stops as $name => $stop) {
    [$plain, $tls, $instant] = [$server->connect(), $server->connect('tls'), ...nonBlocking($server->connect())];
    $stall = uniqueName();
    $stop(function () use ($plain, $tls, $instant, $persistent, $stall) {
        foreach ([$plain, $tls, $instant, $persistent()] as $stream) {
            fwrite($stream, "/stall/{$stall}/stale\n");
        }
        sleep(3600);
    });
    $server->release($stall);
    stream_set_blocking($instant, true);
    show($name, array_map(fn ($stream) => @exchange($stream, '/echo/fresh'), [$plain, $tls, $instant, $persistent()]));
}
$stop = $stops['cancel()'];

section('a reply that was read in part');
foreach (['in the buffer' => '/echo/stale', 'still to come' => '/stall-midway/half/stalestale'] as $name => $path) {
    $stream = $server->connect();
    $task = $scheduler->spawn(function () use ($stream, $path, &$part) {
        fwrite($stream, "{$path}\n");
        $part = fread($stream, $path === '/echo/stale' ? 2 : 100);
        sleep(3600);
    });
    runUntil($scheduler, 'a part is read', function () use (&$part) {
        return $part !== null;
    });
    [$part] = [null, $task->cancel(), $scheduler->run()];
    $name === 'still to come' && $server->release('half');
    $scheduler->waitReadable($stream, PATIENCE);
    show($name, @exchange($stream, '/echo/fresh'));
}

section('what stays open');
[$client, $peer] = tcpPair();
stream_set_blocking($client, true);
$stop(fn () => fwrite($client, 'one ') && sleep(3600));
show('a log', [inTask(fn () => fwrite($client, 'two')), readAll($scheduler, $peer, 7)]);

[$client, $peer] = tcpPair();
stream_set_blocking($client, true);
$reader = $scheduler->spawn(fn () => [fgets($client), fgets($client)]);
inTask(fn () => outcome(fn () => $scheduler->timeout(0.01, fn () => fwrite($client, 'news') && sleep(3600))));
fwrite($peer, "first\n");
$scheduler->sleep(0.01);
fwrite($peer, "second\n");
show('a socket that another task reads', $reader->await(PATIENCE));

$stream = $server->connect();
$task = $scheduler->spawn(function () use ($stream, &$reply) {
    $reply = exchange($stream, '/echo/whole');
    sleep(3600);
});
runUntil($scheduler, 'the reply is read', function () use (&$reply) {
    return $reply !== null;
});
$task->cancel();
$scheduler->run();
show('a whole exchange', exchange($stream, '/echo/fresh'));

show('a request from before the deadline', inTask(function () use ($scheduler, $stream) {
    fwrite($stream, "/echo/own\n");
    outcome(fn () => $scheduler->timeout(0.001, fn () => sleep(3600)));

    return fgets($stream);
}));
?>
--EXPECT--
a deadline: [false, false, false, "fresh"]
a deadline inside a task: [false, false, false, "fresh"]
cancel(): [false, false, false, "fresh"]
a cancellation that is caught: [false, false, false, "fresh"]
a sibling's failure: [false, false, false, "fresh"]
-- a reply that was read in part
in the buffer: false
still to come: false
-- what stays open
a log: [3, "one two"]
a socket that another task reads: ["first\n", "second\n"]
a whole exchange: "fresh"
a request from before the deadline: "own\n"
