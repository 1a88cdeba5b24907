<?php

declare(strict_types=1);

/** Holds back each reply that has a mark. It is in another process, for clients that block as they are freed. */
final class ProxyProcess
{
    public readonly int $port;

    /** @var resource */
    private readonly mixed $process;

    /** @var list<resource> */
    private readonly array $pipes;

    public function __construct(int $upstream)
    {
        $pipes = [];
        $command = [PHP_BINARY, '-n', __DIR__ . '/../../support/server/proxy.php', (string) $upstream];
        $this->process = proc_open($command, [['pipe', 'r'], ['pipe', 'w']], $pipes);
        $this->pipes = $pipes;
        $this->port = (int) fgets($pipes[1]);
    }

    /** How often clients have sent these bytes. */
    public function timesSent(string $bytes): int
    {
        return $this->ask('sent', bin2hex($bytes));
    }

    /** Gives how many connections the latch of that name holds. */
    public function ask(string $verb, string $name): int
    {
        fwrite($this->pipes[0], "{$verb} {$name}\n");

        return (int) fgets($this->pipes[1]);
    }
}

final class ProxyLatch implements Latch
{
    /** @var array<string, ProxyProcess> */
    private static array $proxies = [];

    public readonly int $port;
    private readonly string $name;
    private readonly ProxyProcess $proxy;

    public function __construct(string $server)
    {
        $this->proxy = self::$proxies[$server] ??= new ProxyProcess(databasePort($server));
        $this->port = $this->proxy->port;
        $this->name = uniqueName();
    }

    /** What the server has to send for its reply to be held. */
    public function mark(string $token): string
    {
        return "hold:{$this->name}:{$token}";
    }

    public static function tokenIn(string $marked): string
    {
        return explode(':', $marked)[2];
    }

    public function arrived(): int
    {
        return $this->proxy->ask('count', $this->name);
    }

    public function open(): void
    {
        $this->proxy->ask('open', $this->name);
    }
}
