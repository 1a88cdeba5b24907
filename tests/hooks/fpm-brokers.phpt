--TEST--
A persistent client of MongoDB or AMQP serves the next php-fpm request after a call was stopped
--EXTENSIONS--
amqp
mongodb
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipWithoutHeavyServer('mongodb');
skipWithoutHeavyServer('rabbitmq');
skipWithoutFpm();
?>
--FILE--
<?php
require __DIR__ . '/support/amqp.php';
require __DIR__ . '/../support/Fpm.php';

$server = new LoopbackServer();
$fpm = new Fpm(workers: 1);
$script = $fpm->script('$support = ' . var_export(__DIR__ . '/support', true) . ';' . <<<'PHP'
    require "{$support}/amqp.php";
    require "{$support}/mongodb.php";
    ini_set('display_errors', '0');
    $call = function () {
        if ($_GET['client'] === 'mongodb') {
            return mongodbEcho(connectMongodb((int) $_GET['port'], ['appname' => 'shared']), $_GET['text']);
        }
        ($connection = amqpConnection((int) $_GET['port']))->pconnect();

        return amqpQueue(new AMQPChannel($connection), $_GET['text'])->getName();
    };
    if ($_GET['ending'] === 'none') {
        exit($call());
    }

    $task = (new Scheduler())->spawn($call);
    inTask(function () use ($task) {
        file_get_contents($_GET['signal']);
        match ($_GET['ending']) {
            'cancel' => [$task->cancel(), resultOf($task)],
            'exit' => exit,
            'fatal' => eval('function strlen() {}'),
        };
    });
    PHP);

foreach (['mongodb', 'rabbitmq'] as $client) {
    echo "{$client}:";
    foreach (['cancel', 'exit', 'fatal'] as $ending) {
        [$latch, $signal] = [new ProxyLatch($client), new ServerLatch($server)];
        $query = ['client' => $client, 'port' => $latch->port, 'signal' => $server->url($signal->path('go'))];
        $stopped = $fpm->send($script, $query + ['ending' => $ending, 'text' => $latch->mark('stale')]);
        runUntil(new Scheduler(), 'the reply is held', fn () => $latch->arrived() > 0);
        $signal->open();
        $stopped->body();
        $latch->open();
        $reply = $fpm->get($script, $query + ['ending' => 'none', 'text' => $fresh = uniqueName()]);
        echo ' ', $reply === $fresh ? $ending : $reply;
    }
    echo "\n";
}

// PHP never unwinds such a Fiber. The next request has the same frames, with the other queue in them.
$script = $fpm->script('require ' . var_export(__DIR__ . '/support/amqp.php', true) . ';' . <<<'PHP'
    ini_set('display_errors', '0');
    $queues = ['dies' => amqpQueue(amqpChannel()), 'ends' => amqpQueue(amqpChannel())];
    amqpSend($queue = $queues[$_GET['how']], 'first');
    amqpSend($queue, 'second');
    $fiber = new Fiber(fn () => $queue->consume(fn (AMQPEnvelope $message) => Fiber::suspend($message->getBody())));
    $fiber->start();
    if ($_GET['how'] === 'dies') {
        eval('function strlen() {}');
    }
    $queues['dies']->getConnection()->disconnect();
    echo $fiber->resume();
    PHP);
$replies = array_map(fn (string $how) => $fpm->get($script, ['how' => $how]), ['ends', 'dies', 'ends']);
show('a consumer after one that a fatal error left in a Fiber', $replies);
show('worker deaths', $fpm->workerDeaths());
?>
--EXPECT--
mongodb: cancel exit fatal
rabbitmq: cancel exit fatal
a consumer after one that a fatal error left in a Fiber: ["second", "", "second"]
worker deaths: []
