<?php

// A TCP proxy. pipe() moves the bytes natively, and no faster than the receiving side takes them.
//
//     php examples/tcp-proxy.php 127.0.0.1:7000 127.0.0.1:8080      where to listen, and where to forward
//
// Ctrl-C or SIGTERM stops accepting, and gives open connections a while to finish.

declare(strict_types=1);

use Scheduler\TimeoutException;

const CONNECT_SECONDS = 10.0;

const DRAIN_SECONDS = 30.0;

// SIGINT and SIGTERM, whose constants need pcntl.
const STOP_SIGNALS = [2, 15];

/**
 * @param resource $from
 * @param resource $to
 */
function forward(Scheduler $scheduler, mixed $from, mixed $to): int
{
    $bytes = $scheduler->pipe($from, $to);
    // Passes the end of file on, and leaves the other direction open.
    stream_socket_shutdown($to, STREAM_SHUT_WR);

    return $bytes;
}

/** @param resource $client */
function relay(Scheduler $scheduler, mixed $client, string $target): void
{
    try {
        $upstream = @stream_socket_client("tcp://{$target}", timeout: CONNECT_SECONDS);
        if ($upstream === false) {
            throw new RuntimeException("cannot connect to {$target}");
        }

        // If one direction fails, all() cancels the other.
        $bytes = $scheduler->all([
            static fn(): int => forward($scheduler, $client, $upstream),
            static fn(): int => forward($scheduler, $upstream, $client),
        ]);
        vprintf("Closed after %d bytes up and %d down\n", $bytes);
    } catch (RuntimeException $error) {
        echo "Dropped: {$error->getMessage()}\n";
    } finally {
        fclose($client);
    }
}

if (count($argv) !== 3) {
    fwrite(STDERR, "Usage: tcp-proxy.php LISTEN_HOST:PORT TARGET_HOST:PORT\n");
    exit(2);
}

$target = $argv[2];
$listener = stream_socket_server("tcp://{$argv[1]}");
if ($listener === false) {
    exit(1);
}

$scheduler = new Scheduler();
$acceptor = $scheduler->spawn(static function () use ($scheduler, $listener, $target): void {
    echo 'Listening on ', (string) stream_socket_get_name($listener, false), "\n";
    while ($scheduler->waitReadable($listener)) {
        $client = stream_socket_accept($listener, 0);
        if ($client === false) {
            // Out of descriptors, most likely. Trying again at once would spin.
            $scheduler->sleep(1.0);
            continue;
        }

        $scheduler->spawn(static fn() => relay($scheduler, $client, $target));
    }
});

$scheduler->waitSignal(...STOP_SIGNALS);
$acceptor->cancel();
fclose($listener);
echo "Draining\n";
try {
    $scheduler->run(DRAIN_SECONDS);
} catch (TimeoutException) {
    echo "Cut the connections that were still open\n";
}
