<?php

// The process behind LoopbackServer. It runs without the extension, and ends when its input does.

declare(strict_types=1);

require __DIR__ . '/../tls.php';
require __DIR__ . '/Loop.php';
require __DIR__ . '/Connection.php';
require __DIR__ . '/Routes.php';
require __DIR__ . '/FtpSession.php';

function serveConnections(Loop $loop, Routes $routes, mixed $listener, string $kind): never
{
    while (true) {
        $loop->awaitReadable($listener);
        $stream = @stream_socket_accept($listener, 0);
        if ($stream !== false) {
            $loop->spawn(static fn() => $kind === 'ftp'
                ? (new FtpSession($loop, $routes, $stream))->serve()
                : (new Connection($loop, $stream))->serve($routes, $kind === 'tls'));
        }
    }
}

function serveDatagrams(Loop $loop, Routes $routes, mixed $socket): never
{
    while (true) {
        $loop->awaitReadable($socket);
        $peer = '';
        $path = trim(stream_socket_recvfrom($socket, 65_536, 0, $peer));
        $loop->spawn(static fn() => stream_socket_sendto($socket, $routes->reply($path)->body . "\n", 0, $peer));
    }
}

$certificate = selfSignedCertificate();
$unixPath = temporaryFile();
unlink($unixPath);

$loop = new Loop();
$routes = new Routes($loop);
$addresses = ['certificate' => $certificate];
foreach ([
    'tcp' => 'tcp://127.0.0.1:0',
    'tls' => 'tcp://127.0.0.1:0',
    'ftp' => 'tcp://127.0.0.1:0',
    'unix' => "unix://{$unixPath}",
] as $kind => $address) {
    $listener = stream_socket_server($address, context: stream_context_create([
        'socket' => ['backlog' => 1024, 'tcp_nodelay' => true],
        'ssl' => ['local_cert' => $certificate],
    ]));
    $addresses[$kind] = stream_socket_get_name($listener, false);
    $loop->spawn(static fn() => serveConnections($loop, $routes, $listener, $kind));
}
$datagrams = stream_socket_server('udp://127.0.0.1:0', flags: STREAM_SERVER_BIND);
$addresses['udp'] = stream_socket_get_name($datagrams, false);
$loop->spawn(static fn() => serveDatagrams($loop, $routes, $datagrams));
$loop->spawn(static function () use ($loop): void {
    $loop->awaitReadable(STDIN);
    exit();
});

echo json_encode($addresses), "\n";
$loop->run();
