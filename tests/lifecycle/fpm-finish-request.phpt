--TEST--
Tasks go on, and new ones run, after fastcgi_finish_request() and in shutdown functions
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipWithoutFpm();
?>
--FILE--
<?php
require __DIR__ . '/../support/core.php';
require __DIR__ . '/../support/Fpm.php';

$fpm = new Fpm();
$listener = stream_socket_server('tcp://127.0.0.1:0');
$script = $fpm->script(<<<'PHP'
    $scheduler = new Scheduler();
    $test = stream_socket_client("tcp://{$_GET['test']}");
    $echo = function () use ($scheduler, $test) {
        $scheduler->waitReadable($test);
        echo 'too late for the response';
        fwrite($test, strtoupper(fgets($test)));
    };
    register_shutdown_function(fn () => $scheduler->all([$echo]));
    $scheduler->spawn($echo);
    $scheduler->spawn(fn () => print 'response')->await();
    $_GET['in'] === 'task' ? $scheduler->spawn(fastcgi_finish_request(...)) : fastcgi_finish_request();
    $scheduler->run();
    PHP);

foreach (['top level', 'task'] as $place) {
    show($place, $fpm->get($script, ['test' => stream_socket_get_name($listener, false), 'in' => $place]));
    $worker = stream_socket_accept($listener);
    foreach (["parked before\n", "spawned at shutdown\n"] as $line) {
        fwrite($worker, $line);
        echo fgets($worker);
    }
}
show('worker deaths', $fpm->workerDeaths());
?>
--EXPECT--
top level: "response"
PARKED BEFORE
SPAWNED AT SHUTDOWN
task: "response"
PARKED BEFORE
SPAWNED AT SHUTDOWN
worker deaths: []
