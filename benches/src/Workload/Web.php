<?php

declare(strict_types=1);

namespace Bench\Workload;

use Closure;
use Scheduler;
use SoapClient;

/** SOAP and FTP: the slow server's side, and one call of each client. */
final class Web
{
    private const ENVELOPE =
        '<e:Envelope xmlns:e="http://schemas.xmlsoap.org/soap/envelope/">'
            . '<e:Body><getResponse><r>ok</r></getResponse></e:Body></e:Envelope>';

    /**
     * @param array<string, string> $server
     * @return null|Closure(): bool One call, which says whether its reply was right.
     */
    public static function call(string $family, array $server): ?Closure
    {
        return match ($family) {
            'soap' => static function () use ($server): bool {
                $options = ['location' => str_replace('tcp:', 'http:', $server['soap']), 'uri' => 'urn:bench'];
                return (new SoapClient(null, $options))->__soapCall('get', []) === 'ok';
            },
            'ftp' => static function () use ($server): bool {
                $ftp = ftp_connect('127.0.0.1', parse_url($server['ftp'], PHP_URL_PORT));
                return ftp_login($ftp, 'user', 'password') && ftp_delete($ftp, '/file');
            },
            'ftp-url' => static fn(): bool => unlink(str_replace('tcp:', 'ftp:', $server['ftp']) . '/file'),
            default => null,
        };
    }

    /** @return array<string, string> The addresses, by protocol. */
    public static function serve(Scheduler $scheduler): array
    {
        $addresses = [];
        foreach (['soap' => self::answerSoap(...), 'ftp' => self::answerFtp(...)] as $protocol => $answer) {
            $context = stream_context_create(['socket' => ['backlog' => 8192, 'tcp_nodelay' => true]]);
            $listener = stream_socket_server('tcp://127.0.0.1:0', context: $context);
            $addresses[$protocol] = 'tcp://' . stream_socket_get_name($listener, false);
            $scheduler->spawn(static function () use ($scheduler, $listener, $answer): void {
                while ($scheduler->waitReadable($listener)) {
                    $connection = stream_socket_accept($listener);
                    $scheduler->spawn(static fn() => $answer($scheduler, $connection));
                    unset($connection);
                }
            });
        }
        return $addresses;
    }

    /** @param resource $connection */
    private static function answerSoap(Scheduler $scheduler, $connection): void
    {
        stream_get_line($connection, 8192, 'Envelope>');
        $scheduler->sleep(SlowServer::DELAY);
        fwrite(
            $connection,
            "HTTP/1.1 200 OK\r\nContent-Length: " . strlen(self::ENVELOPE) . "\r\n\r\n" . self::ENVELOPE,
        );
    }

    /** @param resource $connection */
    private static function answerFtp(Scheduler $scheduler, $connection): void
    {
        fwrite($connection, "220 Ready\r\n");
        while (($line = fgets($connection)) !== false) {
            $isSlow = str_starts_with($line, 'DELE');
            $scheduler->sleep($isSlow ? SlowServer::DELAY : 0);
            fwrite($connection, $isSlow ? "250 Done\r\n" : "230 Welcome\r\n");
        }
    }
}
