--TEST--
ext-ftp's commands and transfers park only their task
--EXTENSIONS--
ftp
openssl
pcntl
sockets
--FILE--
<?php
require __DIR__ . '/support/ftp.php';

$server = new LoopbackServer();
$port = $server->port('ftp');
$calling = fn (Closure $call, string $route = 'stall', bool ...$mode) => new BlockingCall(
    latch: fn () => new ServerLatch($server),
    call: fn (FTP\Connection $ftp, ServerLatch $latch, string $token) => $call($ftp, $latch->path($token, $route), $token),
    client: fn () => connectFtp($port, ...$mode),
    close: ftp_close(...),
    shared: true,
);
$download = fn (FTP\Connection $ftp, string $path) => download($ftp, $path);
$mkdir = fn (FTP\Connection $ftp, string $path) => ftp_mkdir($ftp, $path);
$calls = [
    'ftp_mkdir' => $calling($mkdir),
    'ftp_fget' => $calling($download, 'stall-midway'),
    'ftp_fget, active' => $calling($download, passive: false),
    'ftp_nlist' => $calling(fn (FTP\Connection $ftp, string $path) => ftp_nlist($ftp, $path)[0] ?? false),
    'ftp_put' => $calling(fn (FTP\Connection $ftp, string $path, string $token) => ftp_put($ftp, $path, temporaryFile($token)) ? download($ftp, $path) : false),
    'ftp_nb_fget' => $calling(fn (FTP\Connection $ftp, string $path) => downloadInSteps($ftp, $path, Scheduler::current()->yield(...)), 'stall-midway'),
];
showEndings($calls);
showContract($calls);

showParity([
    'refused' => fn () => ftp_connect('127.0.0.1', refusingPort()),
    'a wrong password' => fn () => ftp_login(ftp_connect('127.0.0.1', $port), 'user', 'wrong'),
    'a missing file' => fn () => ftp_get(connectFtp($port), temporaryFile() . '.part', '/missing'),
    'an unknown command' => fn () => ftp_raw(connectFtp($port), 'DANCE'),
    'a transfer that breaks' => fn () => download(connectFtp($port), '/truncate/abcdef'),
    'the server hangs up' => fn () => ftp_size(connectFtp($port), '/close'),
    'no transfer to continue' => fn () => ftp_nb_continue(connectFtp($port)),
    'a large upload in steps' => function () use ($port) {
        $ftp = connectFtp($port, passive: false);
        $status = @ftp_nb_put($ftp, '/large', temporaryFile(str_repeat('0123456789', 30_000)));
        while ($status === FTP_MOREDATA) {
            $status = @ftp_nb_continue($ftp);
        }

        return [$status, md5(download($ftp, '/large')), ftp_close($ftp)];
    },
]);
?>
--EXPECT--
endings: [exit()] [fatal error] [uncaught exception] [exit() outside tasks]
ftp_mkdir: overlap cancel deadline close share queue
ftp_fget: overlap cancel deadline close share queue
ftp_fget, active: overlap cancel deadline close share queue
ftp_nlist: overlap cancel deadline close share queue
ftp_put: overlap cancel deadline close share queue
ftp_nb_fget: overlap cancel deadline close share queue
same as in plain PHP: 8 of 8
