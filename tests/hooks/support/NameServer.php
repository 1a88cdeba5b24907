<?php

declare(strict_types=1);

/** A DNS server in a task of this process. It maps every name to 127.0.0.1, except those that start with "missing". */
final class NameServer implements Latch
{
    private const TYPE_A = 1;
    private const ANSWERED = 0x8180;
    private const NO_SUCH_NAME = 0x8183;

    /** @var resource */
    private readonly mixed $socket;

    /** @var ?array<string, list<Closure>> The answers that are held back, by name. Null while open. */
    private ?array $held = null;

    public function __construct()
    {
        $this->socket = stream_socket_server('udp://127.0.0.1:53', flags: STREAM_SERVER_BIND);
    }

    /** The command line that runs a command with only a loopback network, and this server as its resolver. */
    public static function isolate(string $command): string
    {
        $script = implode(' && ', [
            'ip link set lo up',
            'mount --bind ' . temporaryFile("nameserver 127.0.0.1\noptions timeout:30\n") . ' /etc/resolv.conf',
            'mount --bind ' . temporaryFile("hosts: files dns\n") . ' /etc/nsswitch.conf',
            // nscd would look names up from outside the namespace.
            '! test -e /var/run/nscd/socket',
            "exec {$command}",
        ]);

        return 'unshare --map-root-user --mount --net sh -c ' . escapeshellarg($script) . ' 2>&1';
    }

    public function serve(Scheduler $scheduler): never
    {
        while (true) {
            $scheduler->waitReadable($this->socket);
            $peer = '';
            $query = stream_socket_recvfrom($this->socket, 512, 0, $peer);
            $name = strstr(substr($query, 12), "\0", true);
            $answer = fn() => stream_socket_sendto($this->socket, self::answer($query, $name), 0, $peer);
            if ($this->held === null) {
                $answer();
            } else {
                $this->held[$name][] = $answer;
            }
        }
    }

    public function close(): void
    {
        $this->held ??= [];
    }

    public function arrived(): int
    {
        return count($this->held ?? []);
    }

    public function open(): void
    {
        [$held, $this->held] = [$this->held ?? [], null];
        array_walk_recursive($held, static fn(Closure $answer) => $answer());
    }

    private static function answer(string $query, string $name): string
    {
        $question = substr($query, 12, strlen($name) + 5);
        $exists = !str_starts_with(substr($name, 1), 'missing');
        $hasAddress = $exists && unpack('n', $question, strlen($name) + 1)[1] === self::TYPE_A;
        $header = pack('nnnx4', $exists ? self::ANSWERED : self::NO_SUCH_NAME, 1, (int) $hasAddress);
        $record = pack('nnnNn', 0xc00c, self::TYPE_A, 1, 0, 4) . inet_pton('127.0.0.1');

        return substr($query, 0, 2) . $header . $question . ($hasAddress ? $record : '');
    }
}
