<?php

declare(strict_types=1);

/**
 * One FTP client of the test server. A path that has not been stored is a route, whose wait comes before the reply,
 * or in a transfer before the data connection is made. A route's text is the file, its name and its only entry.
 */
final class FtpSession
{
    /** @var array<string, string> */
    private static array $files = [];

    private readonly Connection $control;
    private string $directory = '/';
    private bool $encryptsData = false;

    /** @var resource|string|null Our listener, or the client's address. */
    private mixed $dataEnd = null;

    /** @param resource $stream */
    public function __construct(
        private readonly Loop $loop,
        private readonly Routes $routes,
        private readonly mixed $stream,
    ) {
        stream_set_blocking($stream, false);
        $this->control = new Connection($loop, $stream);
    }

    public function serve(): void
    {
        try {
            $this->say('220 Ready');
            while (true) {
                [$command, $argument] = explode(' ', $this->control->readLine(), 2) + ['', ''];
                $this->say($this->execute($command, $argument));
                if ($command === 'AUTH') {
                    $this->control->handshake();
                }
            }
        } catch (HangUp) {
            @fclose($this->stream);
        }
    }

    private function say(string $reply): void
    {
        $this->control->write("{$reply}\r\n");
    }

    private function execute(string $command, string $argument): string
    {
        $path = str_starts_with($argument, '/') ? $argument : rtrim($this->directory, '/') . "/{$argument}";
        $this->encryptsData = $this->encryptsData || $command === 'PROT' && $argument === 'P';

        return match ($command) {
            'AUTH' => '234 Go ahead',
            'USER' => '331 Password, please',
            'PASS' => $argument === 'wrong' ? '530 Wrong password' : '230 Welcome',
            'TYPE', 'PBSZ', 'PROT', 'NOOP' => '200 OK',
            'PWD' => "257 \"{$this->directory}\"",
            'CWD' => str_starts_with($path, '/dir') ? '250 ' . ($this->directory = $path) : '550 No such directory',
            'PASV' => $this->listen(),
            'PORT' => $this->notePort(explode(',', $argument)),
            'RETR', 'NLST', 'LIST', 'STOR', 'APPE' => $this->transfer($command, $path),
            'SIZE', 'MDTM', 'MKD', 'DELE', 'RMD', 'RNFR', 'RNTO' => $this->describe($command, $this->find($path)),
            'QUIT' => '221 Bye',
            default => '500 Unknown command',
        };
    }

    private function find(string $path): Reply
    {
        return isset(self::$files[$path]) ? new Reply(self::$files[$path]) : $this->routes->reply($path);
    }

    private function describe(string $command, Reply $file): string
    {
        return (
            $file->status !== 200
                ? '550 No such file'
                : match ($command) {
                    'SIZE' => '213 ' . strlen($file->body),
                    'MDTM' => '213 20200101000000',
                    'MKD' => "257 \"{$file->body}\"",
                    'RNFR' => '350 Go on',
                    default => '250 Done',
                }
        );
    }

    private function listen(): string
    {
        $this->dataEnd = stream_socket_server('tcp://127.0.0.1:0', context: $this->context());
        $port = parse_url(stream_socket_get_name($this->dataEnd, false), PHP_URL_PORT);

        return sprintf('227 Passive (127,0,0,1,%d,%d)', $port >> 8, $port & 255);
    }

    /** @param list<string> $numbers */
    private function notePort(array $numbers): string
    {
        $this->dataEnd = 'tcp://127.0.0.1:' . (((int) $numbers[4] << 8) + (int) $numbers[5]);

        return '200 OK';
    }

    /** @return resource */
    private function context(): mixed
    {
        return stream_context_create(stream_context_get_options($this->stream));
    }

    private function transfer(string $command, string $path): string
    {
        if (str_starts_with($path, '/missing')) {
            return '550 No such file';
        }
        $this->say('150 Opening');
        $file = $this->find($path);
        $stream = $this->openData();
        try {
            $data = new Connection($this->loop, $stream);
            if ($this->encryptsData) {
                $data->handshake();
            }
            if ($command === 'STOR' || $command === 'APPE') {
                self::$files[$path] = $data->readToEnd();
            } else {
                $data->send('', $file, $command === 'RETR' ? '' : "\r\n");
            }

            return '226 Done';
        } catch (HangUp) {
            return '426 Aborted';
        } finally {
            @fclose($stream);
        }
    }

    /** @return resource */
    private function openData(): mixed
    {
        if (is_string($this->dataEnd)) {
            $stream = @stream_socket_client($this->dataEnd, context: $this->context());
        } else {
            $this->loop->awaitReadable($this->dataEnd);
            $stream = @stream_socket_accept($this->dataEnd, 0);
        }
        $this->dataEnd = null;

        return $stream !== false && stream_set_blocking($stream, false) ? $stream : throw new HangUp();
    }
}
