<?php

declare(strict_types=1);

/** Holds blocking calls until the test opens it, so no test depends on how long anything takes. */
interface Latch
{
    /** How many calls it holds. */
    public function arrived(): int;

    /** Lets every call finish, later ones too. */
    public function open(): void;
}

/** For calls whose other side is in this process. */
final class LocalLatch implements Latch
{
    /** @var list<Closure> */
    private array $releases = [];

    private bool $open = false;

    /** Call this right before blocking, with what will end the wait. */
    public function hold(Closure $release): void
    {
        if ($this->open) {
            $release();
        } else {
            $this->releases[] = $release;
        }
    }

    public function arrived(): int
    {
        return count($this->releases);
    }

    public function open(): void
    {
        $this->open = true;
        while ($this->releases !== []) {
            array_shift($this->releases)();
        }
    }
}

final class ServerLatch implements Latch
{
    private readonly string $name;

    public function __construct(
        private readonly LoopbackServer $server,
    ) {
        $this->name = uniqueName();
    }

    public function path(string $reply, string $route = 'stall'): string
    {
        return "/{$route}/{$this->name}/{$reply}";
    }

    public function arrived(): int
    {
        return $this->server->arrived($this->name);
    }

    public function open(): void
    {
        $this->server->release($this->name);
    }
}

/** Holds shell commands with a file lock, which this process gives up however it ends. */
final class ShellLatch implements Latch
{
    private readonly string $path;

    /** @var resource */
    private readonly mixed $lock;

    public function __construct()
    {
        $this->path = temporaryFile();
        $this->lock = fopen($this->path, 're');
        flock($this->lock, LOCK_EX);
    }

    /** A command that waits for the latch and then prints the reply. */
    public function command(string $reply): string
    {
        return "printf . >>{$this->path}; exec flock --shared {$this->path} echo {$reply} 2>/dev/null";
    }

    public function arrived(): int
    {
        return strlen(file_get_contents($this->path));
    }

    public function open(): void
    {
        flock($this->lock, LOCK_UN);
    }
}

/** Speaks to Redis by itself, so it needs neither client. */
final class RedisLatch implements Latch
{
    /** A client has to take this name to be counted. */
    public readonly string $name;

    /** @var ?list<string> Null once open. */
    private ?array $replies = [];

    public function __construct()
    {
        $this->name = uniqueName();
    }

    /** @return list<string> A command whose answer is the reply, or ends with it. */
    public function command(string $reply): array
    {
        if ($this->replies === null) {
            return ['ECHO', $reply];
        }
        $this->replies[] = $reply;

        return ['BLPOP', "{$this->name}:{$reply}", '0'];
    }

    public function arrived(): int
    {
        return preg_match_all("/name={$this->name} .* flags=b /", $this->send("CLIENT LIST\r\n"));
    }

    public function open(): void
    {
        [$replies, $this->replies] = [$this->replies ?? [], null];
        $this->send(implode('', array_map(
            fn(string $reply): string => "RPUSH {$this->name}:{$reply} {$reply}\r\n",
            $replies,
        )));
    }

    private function send(string $commands): string
    {
        $stream = stream_socket_client('tcp://127.0.0.1:' . databasePort('redis'));
        fwrite($stream, "{$commands}QUIT\r\n");

        return stream_get_contents($stream);
    }
}

interface SqlLatch extends Latch
{
    /** A query that waits for the latch and then selects the expression. */
    public function query(string $expression): string;
}

final class MysqlLatch implements SqlLatch
{
    private readonly string $name;
    private readonly PDO $holder;

    public function __construct()
    {
        $this->name = uniqueName();
        $this->holder = connectPdo('mysql');
        $this->holder->query("SELECT GET_LOCK('{$this->name}', 0)");
    }

    public function query(string $expression): string
    {
        return "SELECT IF(GET_LOCK('{$this->name}', 300) AND RELEASE_LOCK('{$this->name}'), {$expression}, 'no lock')";
    }

    public function arrived(): int
    {
        $waiting = "state = 'User lock' AND info LIKE '%{$this->name}%'";

        return $this->holder
            ->query("SELECT COUNT(*) FROM information_schema.processlist WHERE {$waiting}")
            ->fetchColumn();
    }

    public function open(): void
    {
        $this->holder->query("SELECT RELEASE_LOCK('{$this->name}')");
    }
}

final class PgsqlLatch implements SqlLatch
{
    private readonly int $key;
    private readonly PDO $holder;

    public function __construct()
    {
        $this->key = random_int(1, (1 << 31) - 1);
        $this->holder = connectPdo('pgsql');
        $this->holder->query("SELECT pg_advisory_lock({$this->key})");
    }

    public function query(string $expression): string
    {
        return "SELECT CAST({$expression} AS text) FROM pg_advisory_xact_lock_shared({$this->key})";
    }

    public function arrived(): int
    {
        return $this->holder
            ->query("SELECT COUNT(*) FROM pg_locks WHERE objid = {$this->key} AND NOT granted")
            ->fetchColumn();
    }

    public function open(): void
    {
        $this->holder->query('SELECT pg_advisory_unlock_all()');
    }
}
