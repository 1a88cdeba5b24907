--TEST--
ext-ftp parks over TLS, where its sockets block inside OpenSSL
--EXTENSIONS--
ftp
openssl
pcntl
sockets
--SKIPIF--
<?php function_exists('ftp_ssl_connect') || die('skip ext-ftp was built without TLS'); ?>
--FILE--
<?php
require __DIR__ . '/support/ftp.php';

$server = new LoopbackServer();
$port = $server->port('ftp');
$calling = fn (Closure $call, string $route = 'stall', bool $passive = true) => new BlockingCall(
    latch: fn () => new ServerLatch($server),
    call: fn (FTP\Connection $ftp, ServerLatch $latch, string $token) => $call($ftp, $latch->path($token, $route)),
    client: fn () => connectFtp($port, $passive, secure: true),
    close: ftp_close(...),
);
$calls = [
    'a command' => $calling(ftp_mkdir(...)),
    'the handshake of a transfer' => $calling(download(...)),
    'in the file' => $calling(download(...), 'stall-midway'),
    'active' => $calling(download(...), passive: false),
];
showEndings($calls);
showContract($calls);

showParity([
    'an upload that fills the socket' => function () use ($port) {
        $ftp = connectFtp($port, secure: true);
        $size = getenv('TEST_VALGRIND') === false ? 8 << 20 : 1 << 16;

        return [ftp_put($ftp, '/delay/20/large', temporaryFile(str_repeat('x', $size))), ftp_size($ftp, '/delay/20/large') === $size, ftp_close($ftp)];
    },
    'the server hangs up' => fn () => ftp_size(connectFtp($port, secure: true), '/close'),
]);
?>
--EXPECT--
endings: [exit()] [fatal error] [uncaught exception] [exit() outside tasks]
a command: overlap cancel deadline close
the handshake of a transfer: overlap cancel deadline close
in the file: overlap cancel deadline close
active: overlap cancel deadline close
same as in plain PHP: 2 of 2
