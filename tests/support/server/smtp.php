<?php

// The process behind SmtpServer. It runs without the extension, and ends when its input does.

declare(strict_types=1);

require __DIR__ . '/Loop.php';
require __DIR__ . '/Connection.php';
require __DIR__ . '/Routes.php';
require __DIR__ . '/SmtpSession.php';

$loop = new Loop();
$routes = new Routes($loop);
$mailbox = new Mailbox();
$listener = stream_socket_server('tcp://127.0.0.1:0', context: stream_context_create([
    'socket' => ['backlog' => 1024, 'tcp_nodelay' => true],
]));

$serve = static function (mixed $stream) use ($loop, $routes, $mailbox, $argv): void {
    stream_set_blocking($stream, false);
    try {
        (new SmtpSession(new Connection($loop, $stream), $routes, $mailbox, (int) $argv[1], (int) $argv[2]))->serve();
    } catch (HangUp) {
        @fclose($stream);
    }
};
$loop->spawn(static function () use ($loop, $listener, $serve): never {
    while (true) {
        $loop->awaitReadable($listener);
        $stream = @stream_socket_accept($listener, 0);
        if ($stream !== false) {
            $loop->spawn(static fn() => $serve($stream));
        }
    }
});
$loop->spawn(static function () use ($loop): void {
    $loop->awaitReadable(STDIN);
    exit();
});

echo parse_url(stream_socket_get_name($listener, false), PHP_URL_PORT), "\n";
$loop->run();
