<?php

declare(strict_types=1);

use Scheduler\Task;

/**
 * A loopback proxy that cancels its client after a given number of the server's bytes, and holds back the rest.
 * It runs as tasks of this process, so the order of events is the same every time.
 */
final class CuttingProxy
{
    public readonly int $port;

    /** How many bytes have gone to the client of the latest run. */
    public int $forwarded = 0;

    private ?Task $client = null;
    private int $limit = 0;

    public function __construct(
        private readonly Scheduler $scheduler,
        private readonly int $upstream,
    ) {
        $this->port = acceptInBackground($this->serve(...));
    }

    /** Runs $talk as a task, whose first connection gets $limit bytes. It is cancelled if the server sends more. */
    public function run(int $limit, Closure $talk): Task
    {
        [$this->limit, $this->forwarded] = [$limit, 0];

        return $this->client = $this->scheduler->spawn($talk);
    }

    /** @param resource $near */
    private function serve(mixed $near): void
    {
        [$client, $this->client] = [$this->client, null];
        $far = connectToLoopback($this->upstream);
        if ($client === null) {
            relay($near, $far);

            return;
        }
        relay($near, $far, function (string $bytes) use ($near, $client): string {
            $allowed = substr($bytes, 0, $this->limit - $this->forwarded);
            $this->forwarded += strlen($allowed);
            if ($allowed === $bytes) {
                return $bytes;
            }
            fwrite($near, $allowed);
            // The client reads that, and parks for more.
            letTasksPark($this->scheduler);
            $client->cancel();
            outcome($client->await(...));

            return substr($bytes, strlen($allowed));
        });
    }
}

/** @return resource */
function connectToLoopback(int $port): mixed
{
    $context = stream_context_create(['socket' => ['tcp_nodelay' => true]]);

    return stream_socket_client("tcp://127.0.0.1:{$port}", context: $context);
}

/** Gives each connection to a new loopback port a background task, and returns the port. */
function acceptInBackground(Closure $serve, array $tls = []): int
{
    $context = stream_context_create(['socket' => ['tcp_nodelay' => true, 'backlog' => 256], 'ssl' => $tls]);
    $listener = stream_socket_server('tcp://127.0.0.1:0', context: $context);
    $scheduler = new Scheduler(background: true);
    $scheduler->spawn(static function () use ($scheduler, $listener, $serve): void {
        while (true) {
            $peer = stream_socket_accept($listener, 3600);
            $scheduler->spawn(static function () use ($serve, $peer): void {
                // Its peer hangs up at any moment.
                set_error_handler(static fn(): bool => true);
                $serve($peer);
            });
            unset($peer);
        }
    });

    return parse_url(stream_socket_get_name($listener, false), PHP_URL_PORT);
}

/** Copies both ways until either end closes. $filter sees, and may change, what the far end sends. */
function relay(mixed $near, mixed $far, ?Closure $filter = null): void
{
    $scheduler = Scheduler::current();
    $copy = static function (mixed $from, mixed $to, ?Closure $filter) use ($scheduler): void {
        set_error_handler(static fn(): bool => true);
        while (!feof($from)) {
            $scheduler->waitReadable($from);
            $bytes = (string) fread($from, 8192);
            fwrite($to, $filter === null ? $bytes : $filter($bytes));
        }
    };
    nonBlocking($near, $far);
    $scheduler->any([static fn() => $copy($near, $far, null), static fn() => $copy($far, $near, $filter)]);
}

/**
 * Puts TLS in front of a database server that has none, and returns the new port.
 *
 * @param 'redis'|'mysql'|'pgsql'|'mongodb'|'rabbitmq' $server
 */
function secureDatabasePort(string $server): int
{
    $packet = static function (mixed $stream): string {
        $header = stream_get_contents($stream, 4);

        return strlen($header) < 4 ? '' : stream_get_contents($stream, unpack('V', $header)[1] & 0xff_ffff);
    };
    $send = static fn(mixed $to, int $number, string $body) => fwrite(
        $to,
        pack('V', strlen($body) | ($number << 24)) . $body,
    );
    $flipTlsFlag = static fn(string $body, int $at): string => substr_replace($body, $body[$at] ^ "\x08", $at, 1);

    return acceptInBackground(
        static function (mixed $near) use ($server, $packet, $send, $flipTlsFlag): void {
            // A byte of the handshake must not be left in PHP's buffer.
            stream_set_read_buffer($near, 0);
            $far = $server === 'mysql' ? connectToLoopback(databasePort($server)) : null;
            if ($server === 'mysql') {
                $greeting = $packet($far);
                $flags = strpos($greeting, "\0") + 15;
                $send($near, 0, ord($greeting[$flags]) & 8 ? $greeting : $flipTlsFlag($greeting, $flags));
                $packet($near);
            } elseif ($server === 'pgsql' && fread($near, 8) === pack('NN', 8, 80_877_103)) {
                fwrite($near, 'S');
            }
            if (!stream_socket_enable_crypto($near, true, STREAM_CRYPTO_METHOD_TLS_SERVER)) {
                return;
            }
            // The server has not seen the request for TLS, so its packets have other numbers until the login is over.
            if ($server === 'mysql' && ($login = $packet($near)) !== '') {
                $send($far, 1, $flipTlsFlag($login, 1));
                $send($near, 3, $packet($far));
            }
            relay($near, $far ?? connectToLoopback(databasePort($server)));
        },
        ['local_cert' => selfSignedCertificate(), 'verify_peer' => false],
    );
}
