<?php

declare(strict_types=1);

require_once __DIR__ . '/ServerProcess.php';

/** A Redis cluster of three masters. The keys "{b}…", "{c}…" and "{a}…" are on the first, second and third. */
final class RedisNodes
{
    public const TAGS = ['{b}', '{c}', '{a}'];

    /** @var list<int> */
    public readonly array $ports;

    /** @var list<ServerProcess> */
    private array $servers = [];

    /** @param bool $hasReplica Whether a fourth node follows the first. */
    public function __construct(bool $hasReplica = false)
    {
        $busPorts = [];
        foreach (range(0, $hasReplica ? 3 : 2) as $node) {
            $this->servers[] = new ServerProcess(static function (int $port) use (&$busPorts, $node): array {
                $busPorts[$node] = ServerProcess::freePort();

                return self::command($port, $busPorts[$node]);
            });
        }
        $this->ports = array_column($this->servers, 'port');
        foreach ([[0, 5460], [5461, 10_922], [10_923, 16_383]] as $node => $slots) {
            $this->ask($node, 'CLUSTER', 'ADDSLOTSRANGE', ...$slots);
            $this->ask($node, 'CLUSTER', 'SET-CONFIG-EPOCH', $node + 1);
        }
        foreach (array_keys($this->ports) as $node) {
            foreach (array_slice($this->ports, 0, $node) as $other => $port) {
                $this->ask($node, 'CLUSTER', 'MEET', '127.0.0.1', $port, $busPorts[$other]);
            }
        }
        $this->waitUntilAll(fn(int $node): bool => str_contains($this->ask($node, 'CLUSTER', 'INFO'), 'state:ok'));
        if ($hasReplica) {
            $this->ask(3, 'CLUSTER', 'REPLICATE', $this->id(0));
            // A replica is listed once it has had something to replicate.
            $isListed = fn(int $node): bool => $this->ask(0, 'INCR', '{b}') && count($this->slotsFrom($node, 0)) === 4;
            $this->waitUntilAll($isListed);
        }
    }

    /** @return list<string> */
    public function seeds(): array
    {
        return array_map(static fn(int $port): string => "127.0.0.1:{$port}", array_slice($this->ports, 0, 3));
    }

    public function connect(bool $isPersistent = false): RedisCluster
    {
        return new RedisCluster(null, $this->seeds(), 0, 0, $isPersistent);
    }

    /** Sends one node a command on a connection of its own. */
    public function ask(int $node, string|int ...$command): mixed
    {
        $redis = new Redis();
        $redis->connect('127.0.0.1', $this->ports[$node]);

        return $redis->rawCommand(...$command);
    }

    /** Moves the key, and leaves its slot half moved, so that the old node answers ASK. */
    public function beginMove(string $key, int $from, int $to): void
    {
        $slot = $this->ask(0, 'CLUSTER', 'KEYSLOT', $key);
        $this->ask($to, 'CLUSTER', 'SETSLOT', $slot, 'IMPORTING', $this->id($from));
        $this->ask($from, 'CLUSTER', 'SETSLOT', $slot, 'MIGRATING', $this->id($to));
        $this->ask($from, 'MIGRATE', '127.0.0.1', $this->ports[$to], $key, 0, 30_000);
    }

    /** From here on the old node answers MOVED. */
    public function finishMove(string $key, int $to): void
    {
        foreach (array_unique([$to, 0, 1, 2]) as $node) {
            $this->ask($node, 'CLUSTER', 'SETSLOT', $this->ask(0, 'CLUSTER', 'KEYSLOT', $key), 'NODE', $this->id($to));
        }
    }

    /** @return list<string|int> */
    private static function command(int $port, int $busPort): array
    {
        $folder = sys_get_temp_dir() . '/redis-node-' . bin2hex(random_bytes(8));
        mkdir($folder);
        $parent = getmypid();
        register_shutdown_function(static function () use ($folder, $parent): void {
            if (getmypid() === $parent) {
                array_map(unlink(...), glob("{$folder}/*"));
                rmdir($folder);
            }
        });
        $settings = [
            'bind' => '127.0.0.1',
            'port' => $port,
            'dir' => $folder,
            'save' => '',
            'hz' => 500,
            'cluster-enabled' => 'yes',
            'cluster-port' => $busPort,
            'cluster-announce-ip' => '127.0.0.1',
            'repl-diskless-sync-delay' => 0,
        ];
        $option = static fn(string $name, string|int $value): array => ["--{$name}", $value];

        return array_merge(['redis-server'], ...array_map($option, array_keys($settings), $settings));
    }

    private function id(int $node): string
    {
        return $this->ask($node, 'CLUSTER', 'MYID');
    }

    /** @return list<mixed> The range that begins at this slot, and its nodes, as one node knows them. */
    private function slotsFrom(int $node, int $slot): array
    {
        return array_column($this->ask($node, 'CLUSTER', 'SLOTS'), null, 0)[$slot];
    }

    /** @param Closure(int): bool $condition */
    private function waitUntilAll(Closure $condition): void
    {
        $deadline = time() + 90;
        foreach (array_keys($this->ports) as $node) {
            while (!$condition($node)) {
                time() < $deadline || throw new RuntimeException('The Redis cluster did not form');
                usleep(50_000);
            }
        }
    }
}
