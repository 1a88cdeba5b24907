<?php

declare(strict_types=1);

/** What all the clients of one mail server have sent. */
final class Mailbox
{
    /** @var list<array<string, mixed>> */
    public array $messages = [];

    /** @var list<string> */
    public array $errors = [];
}

/** One client of the mail server. SmtpServer describes it. A line that starts with a slash is a test's question. */
final class SmtpSession
{
    private bool $greeted = false;
    private ?string $from = null;

    /** @var list<string> */
    private array $to = [];

    public function __construct(
        private readonly Connection $connection,
        private readonly Routes $routes,
        private readonly Mailbox $mailbox,
        private readonly int $replyDelay,
        private readonly int $acceptDelay,
    ) {}

    public function serve(): never
    {
        $this->connection->write("220 localhost ESMTP\r\n");
        while (true) {
            $line = $this->connection->readLine();
            if (str_starts_with($line, '/')) {
                $this->connection->write(base64_encode(serialize($this->answer($line))) . "\r\n");
                continue;
            }
            $reply = $this->execute($line);
            if (str_starts_with($reply, '50')) {
                $this->mailbox->errors[] = $line;
            }
            $this->reply($reply);
            if (str_starts_with($reply, '221')) {
                throw new HangUp();
            }
        }
    }

    private function answer(string $question): mixed
    {
        return match ($question) {
            '/messages' => array_splice($this->mailbox->messages, 0),
            '/errors' => array_splice($this->mailbox->errors, 0),
            default => $this->routes->reply($question)->body,
        };
    }

    private function execute(string $line): string
    {
        $address = explode('>', explode('<', "{$line}<")[1])[0];

        return match (strtoupper(substr($line, 0, 4))) {
            'EHLO', 'HELO' => $this->greet(),
            'MAIL' => $this->greeted && $this->from === null ? $this->begin($address) : '503 Out of order',
            'RCPT' => $this->from === null ? '503 MAIL comes first' : $this->addRecipient($address),
            'DATA' => $this->to === [] ? '503 RCPT comes first' : $this->receiveMessage(),
            'RSET' => $this->begin(null),
            'NOOP' => '250 OK',
            'QUIT' => '221 Bye',
            default => '500 Unknown command',
        };
    }

    private function greet(): string
    {
        $this->greeted = true;
        $this->begin(null);

        return "250-localhost\r\n250 8BITMIME";
    }

    private function begin(?string $from): string
    {
        [$this->from, $this->to] = [$from, []];

        return '250 OK';
    }

    private function addRecipient(string $address): string
    {
        $words = explode('.', explode('@', $address)[0]);
        if ($words[0] === 'reject') {
            return '550 No such user';
        }
        if ($words[0] === 'stall' || $words[0] === 'barrier') {
            $this->routes->reply('/' . implode('/', $words));
        }
        $this->to[] = $address;

        return '250 OK';
    }

    private function receiveMessage(): string
    {
        $this->reply('354 Go ahead');
        $lines = [];
        for ($line = $this->connection->readLine(); $line !== '.'; $line = $this->connection->readLine()) {
            $lines[] = str_starts_with($line, '.') ? substr($line, 1) : $line;
        }
        [$headers, $body] = explode("\n\n", implode("\n", $lines), 2) + ['', ''];
        $this->mailbox->messages[] = [
            'from' => $this->from,
            'to' => $this->to,
            'subject' => self::header($headers, 'Subject'),
            'headers' => $headers,
            'body' => rtrim(match (strtolower(self::header($headers, 'Content-Transfer-Encoding'))) {
                'quoted-printable' => quoted_printable_decode($body),
                'base64' => base64_decode($body, true),
                default => $body,
            }),
        ];
        $this->pause($this->acceptDelay);

        return $this->begin(null);
    }

    private static function header(string $headers, string $name): string
    {
        $match = [];

        return preg_match("/^{$name}: *(.*)$/mi", preg_replace('/\n[ \t]+/', ' ', $headers), $match) ? $match[1] : '';
    }

    private function reply(string $text): void
    {
        $this->pause($this->replyDelay);
        $this->connection->write("{$text}\r\n");
    }

    private function pause(int $milliseconds): void
    {
        if ($milliseconds > 0) {
            $this->routes->reply("/delay/{$milliseconds}");
        }
    }
}
