--TEST--
An FTP session may be cancelled at any byte of the server's replies, and leaves no stale one
--EXTENSIONS--
ftp
openssl
sockets
--FILE--
<?php
require __DIR__ . '/support/cuts.php';
require __DIR__ . '/support/ftp.php';

$server = new LoopbackServer();
$modes = ['passive' => [true, false, 1], 'active' => [false, false, 1], 'TLS' => [true, true, 61]];
foreach ($modes as $name => [$passive, $secure, $stride]) {
    showCuts(
        $name,
        $server->port('ftp'),
        function (int $port, string $token, stdClass $kept) use ($passive, $secure) {
            $kept->ftp = $secure && function_exists('ftp_ssl_connect') ? ftp_ssl_connect('127.0.0.1', $port) : ftp_connect('127.0.0.1', $port);
            ftp_login($kept->ftp, 'user', 'password');
            ftp_pasv($kept->ftp, $passive);

            $echoed = downloadInSteps($kept->ftp, '/echo/' . download($kept->ftp, "/echo/{$token}"));

            return [ftp_mkdir($kept->ftp, "/echo/{$echoed}"), ftp_close($kept->ftp)][0];
        },
        fn (string $token, stdClass $kept) => !isset($kept->ftp)
            || givesTokenOrFails($token, fn () => ftp_mkdir($kept->ftp, "/echo/{$token}"), fn () => download($kept->ftp, "/echo/{$token}")),
        $stride,
    );
}
?>
--EXPECT--
passive: ["cut, then whole"]
active: ["cut, then whole"]
TLS: ["cut, then whole"]
