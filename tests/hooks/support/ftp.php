<?php

declare(strict_types=1);

require_once __DIR__ . '/hooks.php';

function connectFtp(int $port, bool $passive = true, bool $secure = false): FTP\Connection
{
    $ftp = $secure ? ftp_ssl_connect('127.0.0.1', $port) : ftp_connect('127.0.0.1', $port);
    ftp_login($ftp, 'user', 'password');
    ftp_pasv($ftp, $passive);

    return $ftp;
}

function download(FTP\Connection $ftp, string $path): string|false
{
    $file = fopen('php://memory', 'w+');

    return ftp_fget($ftp, $file, $path) ? stream_get_contents($file, offset: 0) : false;
}

/** Each step warns if the server is silent for a second. */
function downloadInSteps(FTP\Connection $ftp, string $path, ?Closure $between = null): string|false
{
    $file = fopen('php://memory', 'w+');
    for ($status = @ftp_nb_fget($ftp, $file, $path); $status === FTP_MOREDATA; $status = @ftp_nb_continue($ftp)) {
        $between?->__invoke();
    }

    return $status === FTP_FINISHED ? stream_get_contents($file, offset: 0) : false;
}
