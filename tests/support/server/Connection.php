<?php

declare(strict_types=1);

/** One client of the test server, speaking HTTP or sending one bare path on each line. */
final class Connection
{
    private string $received = '';

    public function __construct(
        private readonly Loop $loop,
        private readonly mixed $stream,
    ) {}

    public function serve(Routes $routes, bool $secure): void
    {
        // Possible only before the handshake.
        $socket = socket_import_stream($this->stream);
        stream_set_blocking($this->stream, false);
        try {
            if ($secure) {
                $this->handshake();
            }
            while (true) {
                $line = $this->readLine();
                if (str_starts_with($line, '/')) {
                    $reply = $routes->reply($line);
                    $this->send('', $reply, "\n");
                } else {
                    $this->serveHttp($routes, $line);
                }
            }
        } catch (HangUp $hangUp) {
            if ($hangUp->reset) {
                socket_set_option($socket, SOL_SOCKET, SO_LINGER, ['l_onoff' => 1, 'l_linger' => 0]);
            }
            @fclose($this->stream);
        }
    }

    public function handshake(): void
    {
        do {
            $this->loop->awaitReadable($this->stream);
            $done = @stream_socket_enable_crypto($this->stream, true, STREAM_CRYPTO_METHOD_TLS_SERVER);
        } while ($done === 0);
        if (!$done) {
            throw new HangUp();
        }
    }

    private function serveHttp(Routes $routes, string $requestLine): void
    {
        [$method, $target, $version] = explode(' ', "{$requestLine}  ");
        $headers = [];
        for ($line = $this->readLine(); $line !== ''; $line = $this->readLine()) {
            [$name, $value] = explode(':', strtolower($line) . ':');
            $headers[$name] = trim($value);
        }
        if (isset($headers['expect'])) {
            $this->write("HTTP/1.1 100 Continue\r\n\r\n");
        }

        $reply = $routes->reply(explode('?', $target)[0], $this->read((int) ($headers['content-length'] ?? 0)));
        $keepAlive = $version === 'HTTP/1.1' && ($headers['connection'] ?? '') !== 'close';
        $head = sprintf(
            "HTTP/1.1 %d Status\r\nContent-Length: %d\r\nConnection: %s\r\n%s\r\n",
            $reply->status,
            strlen($reply->body),
            $keepAlive ? 'keep-alive' : 'close',
            $reply->headers,
        );
        $this->send($head, $method === 'HEAD' ? new Reply('') : $reply, '');
        if (!$keepAlive) {
            throw new HangUp();
        }
    }

    public function send(string $head, Reply $reply, string $tail): void
    {
        if ($reply->midway === null) {
            $this->write($head . $reply->body . $tail);

            return;
        }
        $half = intdiv(strlen($reply->body), 2);
        $this->write($head . substr($reply->body, 0, $half));
        ($reply->midway)();
        $this->write(substr($reply->body, $half) . $tail);
    }

    public function readLine(): string
    {
        while (!str_contains($this->received, "\n")) {
            $this->receive();
        }

        return rtrim($this->read(strpos($this->received, "\n") + 1), "\r\n");
    }

    public function readToEnd(): string
    {
        try {
            while (true) {
                $this->receive();
            }
        } catch (HangUp) {
            return $this->read(strlen($this->received));
        }
    }

    private function read(int $length): string
    {
        while (strlen($this->received) < $length) {
            $this->receive();
        }
        $bytes = substr($this->received, 0, $length);
        $this->received = substr($this->received, $length);

        return $bytes;
    }

    private function receive(): void
    {
        $this->loop->awaitReadable($this->stream);
        $bytes = @fread($this->stream, 65_536);
        if ($bytes === false || $bytes === '' && @feof($this->stream)) {
            throw new HangUp();
        }
        $this->received .= $bytes;
    }

    public function write(string $bytes): void
    {
        for ($offset = 0; $offset < strlen($bytes); $offset += $written) {
            $this->loop->awaitWritable($this->stream);
            $written = @fwrite($this->stream, substr($bytes, $offset, 65_536));
            if ($written === false || $written === 0 && @feof($this->stream)) {
                throw new HangUp();
            }
        }
    }
}
