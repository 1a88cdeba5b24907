<?php
require __DIR__ . '/support/hooks.php';

$records = [
    33 => ['SRV', pack('nnn', 0, 0, 1) . "\2db\5mongo\4test\0"],
    16 => ['TXT', "\16replicaSet=set"],
];
$socket = stream_socket_server('udp://127.0.0.1:53', flags: STREAM_SERVER_BIND);
$scheduler = new Scheduler();
$log = new stdClass();
[$log->asked, $log->cutAt] = [[], null];
(new Scheduler(background: true))->spawn(function () use ($socket, $records, $log) {
    while (Scheduler::current()->waitReadable($socket)) {
        $query = stream_socket_recvfrom($socket, 512, 0, $peer);
        $question = substr($query, 12, strpos($query, "\0", 12) - 12 + 5);
        [$log->asked[], $data] = $records[$type = unpack('n', substr($question, -4))[1]];
        if ($log->cutAt === end($log->asked)) {
            $log->victim->cancel();
            resultOf($log->victim);
        }
        $record = pack('nnnNn', 0xc00c, $type, 1, 0, strlen($data)) . $data;
        stream_socket_sendto($socket, substr($query, 0, 2) . pack('nnnx4', 0x8180, 1, 1) . $question . $record, 0, $peer);
    }
});
$connect = fn (string $name) => fn () => new MongoDB\Driver\Manager("mongodb+srv://{$name}.mongo.test");

foreach (['SRV' => 'a', 'TXT' => 'b'] as $log->cutAt => $name) {
    $title = "cut at the {$log->cutAt} record";
    $result = resultOf($log->victim = $scheduler->spawn($connect($name)));
    [$log->asked, $log->cutAt] = [[], null];
    inTask($connect($name));
    show($title, [$result, $log->asked]);
}

$log->asked = [];
$scheduler->all([$connect('c'), $connect('c')]);
show('two at once', $log->asked);
