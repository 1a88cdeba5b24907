--TEST--
A persistent stream that a task had written to before it was stopped elsewhere gives the next request its own reply
--EXTENSIONS--
openssl
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipWithoutFpm();
?>
--FILE--
<?php
require __DIR__ . '/support/hooks.php';
require __DIR__ . '/../support/Fpm.php';

$server = new LoopbackServer();
$fpm = new Fpm(workers: 1);
$script = $fpm->script('require ' . var_export(__DIR__ . '/support/hooks.php', true) . ';' . <<<'PHP'
    ini_set('display_errors', '0');
    $context = stream_context_create(['ssl' => ['verify_peer' => false]]);
    $open = fn () => stream_socket_client($_GET['address'], flags: STREAM_CLIENT_CONNECT | STREAM_CLIENT_PERSISTENT, context: $context);
    if ($_GET['ending'] === 'none') {
        exit(describe(exchange($open(), '/echo/fresh')));
    }

    $scheduler = new Scheduler();
    $written = new Scheduler\Deferred();
    $task = $scheduler->spawn(function () use ($open, $written) {
        $written->resolve(fwrite($open(), "{$_GET['request']}\n"));
        sleep(3600);
    });
    inTask(function () use ($task, $written) {
        $written->await();
        $fail = fn () => eval('function strlen() {}');
        match ($_GET['ending']) {
            'cancel' => [$task->cancel(), resultOf($task)],
            'exit' => exit,
            'fatal' => $fail(),
            'shutdown' => register_shutdown_function($fail),
            'abandon' => null,
        };
    });
    PHP);

foreach (['tcp', 'tls'] as $transport) {
    echo "{$transport}:";
    foreach (['cancel', 'exit', 'fatal', 'shutdown', 'abandon'] as $ending) {
        $address = $server->address($transport);
        $fpm->get($script, ['address' => $address, 'ending' => $ending, 'request' => '/delay/200/stale']);
        echo " {$ending} ", $fpm->get($script, ['address' => $address, 'ending' => 'none']);
    }
    echo "\n";
}
show('worker deaths', $fpm->workerDeaths());
?>
--EXPECT--
tcp: cancel "fresh" exit "fresh" fatal "fresh" shutdown "fresh" abandon "fresh"
tls: cancel "fresh" exit "fresh" fatal "fresh" shutdown "fresh" abandon "fresh"
worker deaths: []
