--TEST--
A Redis connection that stopped code leaves in MULTI, or owed replies, is closed
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipWithoutLibrary('Predis');
?>
--INI--
error_log=/dev/null
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

use Predis\Client;
use Predis\Command\RawCommand;

loadLibrary('Predis');
$scheduler = new Scheduler();
// The scope stops its body once that has come to the sleep.
$timed = fn (Closure $body) => outcome(fn () => $scheduler->scope(function (Scheduler\Scope $scope) use ($body) {
    $body();
    $scope->spawn(fn () => throw new Failure('stop'));
    sleep(3600);
}));
$stops = [
    'outside tasks' => $timed,
    'inside a task' => fn (Closure $body) => inTask(fn () => $timed($body)),
    'cancel()' => fn (Closure $body) => outcome(fn () => inTask(function () use ($body) {
        $body();
        Scheduler\Task::current()->cancel();
        sleep(3600);
    })),
];
$bodies = [
    'MULTI' => fn (Client $client) => $client->multi(),
    'a reply' => fn (Client $client) => $client->getConnection()->writeRequest(RawCommand::create('ECHO', 'stale')),
    'nothing' => fn (Client $client) => $client->ping(),
];
foreach ($stops as $name => $stop) {
    foreach ($bodies as $left => $body) {
        $client = new Client(['host' => '127.0.0.1', 'port' => databasePort('redis')]);
        $stop(fn () => $body($client));
        echo "{$name}, {$left}: ", outcome(fn () => $client->echo('first')), ' ', outcome(fn () => $client->echo('second')), "\n";
    }
    $stream = stream_socket_client('tcp://127.0.0.1:' . databasePort('redis'));
    $stop(fn () => fwrite($stream, "MULTI\r\n") && fgets($stream));
    show("{$name}, MULTI as text", @exchange($stream, 'PING'));
}
?>
--EXPECT--
outside tasks, MULTI: throws ConnectionException "second"
outside tasks, a reply: throws ConnectionException "second"
outside tasks, nothing: "first" "second"
outside tasks, MULTI as text: false
inside a task, MULTI: throws ConnectionException "second"
inside a task, a reply: throws ConnectionException "second"
inside a task, nothing: "first" "second"
inside a task, MULTI as text: false
cancel(), MULTI: throws ConnectionException "second"
cancel(), a reply: throws ConnectionException "second"
cancel(), nothing: "first" "second"
cancel(), MULTI as text: false
