<?php
require __DIR__ . '/support/memcached.php';
require __DIR__ . '/support/NameServer.php';

// The real server cannot give up root in this namespace, and one reply is all that is needed.
$store = fn (mixed $peer) => [fgets($peer), fgets($peer), fwrite($peer, "STORED\r\n")];
$names = new NameServer();
$scheduler = new Scheduler();
(new Scheduler(background: true))->spawn(fn () => $names->serve(Scheduler::current()));

$client = connectMemcached([]);
$client->addServer('cache.test', acceptInBackground($store));
$names->close();
$task = $scheduler->spawn(fn () => $client->set('a', 1));
runUntilHeld($scheduler, $names, $task);
$task->cancel();
echo 'lookup: ', resultOf($task);
$names->open();
echo ', ', describe(inTask(fn () => $client->set('a', 1))), "\n";

// A listener whose queue is full leaves a connect unanswered.
$listener = stream_socket_server('127.0.0.1:0', context: stream_context_create(['socket' => ['backlog' => 0]]));
$filler = connectToLoopback(portOf($listener));
$client = connectMemcached([portOf($listener)]);
$task = $scheduler->spawn(fn () => $client->set('a', 1));
letTasksPark($scheduler);
$task->cancel();
echo 'connect: ', resultOf($task);
stream_socket_accept($listener);
$scheduler->spawn(fn () => $store(stream_socket_accept($listener, PATIENCE)));
echo ', ', describe(inTask(fn () => $client->set('a', 1))), "\n";
