<?php

declare(strict_types=1);

/**
 * A server in another process, which ends with this object. It answers HTTP and HTTPS. Over TCP, TLS, Unix
 * sockets and UDP it also answers a line that holds only a path with a line that holds only the body.
 * Over FTP the paths are files, beside those that have been stored.
 *
 *     /echo/TEXT                 TEXT, then the request's body
 *     /bytes/COUNT               that many bytes
 *     /status/CODE
 *     /redirect/PATH
 *     /cookie/NAME=VALUE/TEXT
 *     /delay/MILLISECONDS/TEXT
 *     /barrier/NAME/COUNT/TEXT   answers once COUNT requests have arrived at NAME, which proves that they overlap
 *     /stall/NAME/TEXT           answers after release(NAME)
 *     /stall-midway/NAME/TEXT    the same, but sends the first half at once
 *     /truncate/TEXT             closes after the first half
 *     /close, /reset             end the connection without an answer
 */
final class LoopbackServer
{
    /** The path of the server's self-signed certificate for "localhost". */
    public readonly string $certificate;

    /** @var array<string, string> */
    private readonly array $addresses;

    /** @var resource Freeing it closes the server's input. */
    private readonly mixed $process;

    /** @var list<resource> */
    private readonly array $pipes;

    public function __construct()
    {
        $pipes = [];
        $command = [PHP_BINARY, '-d', 'display_errors=stderr', __DIR__ . '/server/main.php'];
        $this->process = proc_open($command, [['pipe', 'r'], ['pipe', 'w']], $pipes);
        $this->pipes = $pipes;
        $this->addresses = json_decode((string) fgets($pipes[1]), true, flags: JSON_THROW_ON_ERROR);
        $this->certificate = $this->addresses['certificate'];
    }

    /** @param 'tcp'|'tls'|'unix'|'udp' $transport */
    public function address(string $transport = 'tcp'): string
    {
        return $transport === 'tls'
            ? "tls://localhost:{$this->port('tls')}"
            : "{$transport}://{$this->addresses[$transport]}";
    }

    /** @param 'tcp'|'tls'|'udp'|'ftp' $transport */
    public function port(string $transport = 'tcp'): int
    {
        return parse_url($this->addresses[$transport], PHP_URL_PORT);
    }

    public function url(string $path): string
    {
        return "http://{$this->addresses['tcp']}{$path}";
    }

    public function secureUrl(string $path): string
    {
        return "https://localhost:{$this->port('tls')}{$path}";
    }

    public function ftpUrl(string $path): string
    {
        return "ftp://{$this->addresses['ftp']}{$path}";
    }

    /** @return resource A stream context that trusts this server. */
    public function context(array $options = []): mixed
    {
        return stream_context_create(array_merge_recursive(['ssl' => ['cafile' => $this->certificate]], $options));
    }

    /** @return resource */
    public function connect(string $transport = 'tcp'): mixed
    {
        return stream_socket_client($this->address($transport), context: $this->context());
    }

    /** How many requests have reached the barrier or stall of this name. */
    public function arrived(string $name): int
    {
        return (int) $this->ask("/arrived/{$name}");
    }

    public function release(string $name): void
    {
        $this->ask("/release/{$name}");
    }

    private function ask(string $path): string
    {
        $stream = $this->connect('unix');
        fwrite($stream, "{$path}\n");

        return fgets($stream);
    }
}
