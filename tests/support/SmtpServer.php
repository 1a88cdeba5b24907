<?php

declare(strict_types=1);

/**
 * A mail server in another process, which ends with this object. It records what it accepts, and answers 503 to a
 * command that is out of order. A recipient's name decides what else happens:
 *
 *     reject@...                is refused with 550
 *     stall.NAME@...            its RCPT is answered after release(NAME)
 *     barrier.NAME.COUNT@...    its RCPT is answered once COUNT have arrived at NAME, which proves that they overlap
 */
final class SmtpServer
{
    public readonly int $port;

    /** @var resource Freeing it closes the server's input. */
    private readonly mixed $process;

    /** @var list<resource> */
    private readonly array $pipes;

    /**
     * @param int $replyDelay Milliseconds before every reply, so that a client waits in mid-conversation.
     * @param int $acceptDelay Further milliseconds before a message is accepted.
     */
    public function __construct(int $replyDelay = 0, int $acceptDelay = 0)
    {
        $pipes = [];
        $script = __DIR__ . '/server/smtp.php';
        $command = [PHP_BINARY, '-d', 'display_errors=stderr', $script, (string) $replyDelay, (string) $acceptDelay];
        $this->process = proc_open($command, [['pipe', 'r'], ['pipe', 'w']], $pipes);
        $this->pipes = $pipes;
        $this->port = json_decode((string) fgets($pipes[1]), flags: JSON_THROW_ON_ERROR);
    }

    public function dsn(): string
    {
        return "smtp://127.0.0.1:{$this->port}";
    }

    /**
     * The messages accepted since the last call, in order. "from" and "to" are the envelope's, and "body" is
     * decoded if the whole message is quoted-printable or base64.
     *
     * @return list<array{from: string, to: list<string>, subject: string, headers: string, body: string}>
     */
    public function takeMessages(): array
    {
        return $this->ask('messages');
    }

    /** @return list<string> The commands answered with 500 or 503 since the last call. */
    public function takeErrors(): array
    {
        return $this->ask('errors');
    }

    /** How many recipients have reached the barrier or stall of this name. */
    public function arrived(string $name): int
    {
        return (int) $this->ask("arrived/{$name}");
    }

    public function release(string $name): void
    {
        $this->ask("release/{$name}");
    }

    private function ask(string $question): mixed
    {
        $stream = stream_socket_client("tcp://127.0.0.1:{$this->port}", context: stream_context_create());
        fwrite($stream, "/{$question}\r\n");
        fgets($stream);

        return unserialize(base64_decode(fgets($stream), true));
    }
}
