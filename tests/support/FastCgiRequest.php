<?php

declare(strict_types=1);

/** One GET request over FastCGI. It is sent at once, and its response is read on demand. */
final class FastCgiRequest
{
    private const BEGIN_REQUEST = 1;
    private const END_REQUEST = 3;
    private const PARAMS = 4;
    private const STDIN = 5;
    private const STDOUT = 6;
    private const STDERR = 7;
    private const RESPONDER = 1;

    /** @var resource */
    private readonly mixed $stream;

    /** @var array<int, string> */
    private array $received = [self::STDOUT => '', self::STDERR => ''];

    public function __construct(string $address, string $script, array $query = [])
    {
        $parameters = '';
        $variables = [
            'REQUEST_METHOD' => 'GET',
            'SCRIPT_FILENAME' => $script,
            'QUERY_STRING' => http_build_query($query),
        ];
        foreach ($variables as $name => $value) {
            $parameters .= pack('NN', strlen($name) | (1 << 31), strlen($value) | (1 << 31)) . $name . $value;
        }
        $this->stream = stream_socket_client($address);
        stream_set_timeout($this->stream, 120);
        $this->send(self::BEGIN_REQUEST, pack('nx6', self::RESPONDER));
        $this->send(self::PARAMS, $parameters);
        $this->send(self::PARAMS, '');
        $this->send(self::STDIN, '');
    }

    public function headers(): string
    {
        return explode("\r\n\r\n", $this->output(self::STDOUT), 2)[0];
    }

    public function body(): string
    {
        return explode("\r\n\r\n", $this->output(self::STDOUT), 2)[1];
    }

    /** What the request wrote to PHP's error log. */
    public function errors(): string
    {
        return $this->output(self::STDERR);
    }

    /** Goes away, as a client that gave up. */
    public function abort(): void
    {
        fclose($this->stream);
    }

    private function send(int $type, string $content): void
    {
        fwrite($this->stream, pack('CCnnxx', 1, $type, 1, strlen($content)) . $content);
    }

    private function output(int $type): string
    {
        while (!isset($this->received[self::END_REQUEST])) {
            $record = unpack('x/Ctype/x2/nlength/Cpadding', $this->read(8));
            $this->received[$record['type']] ??= '';
            $this->received[$record['type']] .= $this->read($record['length']);
            $this->read($record['padding']);
            if ($record['type'] === self::END_REQUEST) {
                // The worker takes no other request until its client hangs up.
                stream_socket_shutdown($this->stream, STREAM_SHUT_WR);
            }
        }

        return $this->received[$type];
    }

    private function read(int $length): string
    {
        $bytes = $length === 0 ? '' : (string) stream_get_contents($this->stream, $length);
        if (strlen($bytes) < $length) {
            throw new RuntimeException('The response broke off after: ' . implode("\n", $this->received));
        }

        return $bytes;
    }
}
