<?php

// A chat server written with plain blocking calls: each line that a client sends goes to all the others.
//
//     php examples/chat-server.php 127.0.0.1:7000      then, in other terminals: nc 127.0.0.1 7000
//
// Ctrl-C or SIGTERM says goodbye to everyone and ends it.

declare(strict_types=1);

use Scheduler\Channel;
use Scheduler\Scope;
use Scheduler\TimeoutException;

const MAX_LINE_BYTES = 4096;

const MAX_UNSENT_LINES = 256;

const GOODBYE_SECONDS = 5.0;

// SIGINT and SIGTERM, whose constants need pcntl.
const STOP_SIGNALS = [2, 15];

final class Room
{
    /** @var array<string, array{Channel<string>, Scope}> Each member's unsent lines and tasks. */
    private array $members = [];

    /** @param Channel<string> $outbox */
    public function join(string $name, Channel $outbox, Scope $session): void
    {
        $this->members[$name] = [$outbox, $session];
        $this->broadcast("* {$name} joined\n");
    }

    public function leave(string $name): void
    {
        unset($this->members[$name]);
        $this->broadcast("* {$name} left\n");
    }

    /** Never waits: a member who does not keep up is dropped, and delays nobody. */
    public function broadcast(string $line, ?string $except = null): void
    {
        foreach ($this->members as $name => [$outbox, $session]) {
            if (count($outbox) === MAX_UNSENT_LINES) {
                $session->cancel();
            } elseif ($name !== $except) {
                $outbox->send($line);
            }
        }
    }

    public function close(): void
    {
        $this->broadcast("* the server is closing\n");
        foreach ($this->members as [$outbox]) {
            $outbox->close();
        }

        $this->members = [];
    }
}

/** @param resource $client */
function serve(Scheduler $scheduler, Room $room, mixed $client, string $name): void
{
    /** @var Channel<string> $outbox */
    $outbox = new Channel(MAX_UNSENT_LINES);
    try {
        // Whichever direction ends first ends the other.
        $scheduler->scope(static function (Scope $session) use ($scheduler, $room, $client, $name, $outbox): void {
            $session->spawn(static function () use ($scheduler, $session, $room, $client, $name): void {
                while (($line = @fgets($client, MAX_LINE_BYTES)) !== false) {
                    $room->broadcast("{$name}: " . rtrim($line, "\r\n") . "\n", except: $name);
                    // A read parks only when there is nothing to read, so give the writers a turn.
                    $scheduler->yield();
                }

                $session->cancel();
            });
            $session->spawn(static function () use ($session, $client, $outbox): void {
                foreach ($outbox as $line) {
                    if (@fwrite($client, $line) !== strlen($line)) {
                        break;
                    }
                }

                $session->cancel();
            });
            $room->join($name, $outbox, $session);
        });
    } finally {
        $room->leave($name);
        fclose($client);
    }
}

// Members may stay silent for as long as they like.
ini_set('default_socket_timeout', '-1');
$listener = stream_socket_server('tcp://' . ($argv[1] ?? '127.0.0.1:7000'));
if ($listener === false) {
    exit(1);
}

$scheduler = new Scheduler();
$room = new Room();
$acceptor = $scheduler->spawn(static function () use ($scheduler, $listener, $room): void {
    echo 'Listening on ', (string) stream_socket_get_name($listener, false), "\n";
    for ($guest = 1;; $guest++) {
        $client = stream_socket_accept($listener);
        if ($client === false) {
            // Out of descriptors, most likely. Trying again at once would spin.
            $scheduler->sleep(1.0);
            continue;
        }

        $scheduler->spawn(static fn() => serve($scheduler, $room, $client, "guest{$guest}"), name: "guest{$guest}");
    }
});

$scheduler->waitSignal(...STOP_SIGNALS);
$acceptor->cancel();
$room->close();
try {
    $scheduler->run(GOODBYE_SECONDS);
} catch (TimeoutException) {
    echo "Some members did not take their last lines\n";
}
