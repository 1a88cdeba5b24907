<?php

declare(strict_types=1);

final class Reply
{
    /** @param ?Closure(): void $midway Runs before the second half of the body is sent. */
    public function __construct(
        public readonly string $body,
        public readonly int $status = 200,
        public readonly string $headers = '',
        public readonly ?Closure $midway = null,
    ) {}
}

/** Ends the connection. */
final class HangUp extends Exception
{
    public function __construct(
        public readonly bool $reset = false,
    ) {}
}

/** What each path does. LoopbackServer lists them. */
final class Routes
{
    /** @var array<string, int> */
    private array $arrivals = [];

    /** @var array<string, true> */
    private array $released = [];

    public function __construct(
        private readonly Loop $loop,
    ) {}

    public function reply(string $path, string $requestBody = ''): Reply
    {
        [, $route, $first, $second, $third] = array_map(rawurldecode(...), explode('/', "{$path}////"));

        return match ($route) {
            'echo' => new Reply($first . $requestBody),
            'bytes' => new Reply(str_repeat('x', (int) $first)),
            'status' => new Reply("status {$first}", (int) $first),
            'redirect' => new Reply('', 302, 'Location: ' . substr($path, strlen('/redirect')) . "\r\n"),
            'cookie' => new Reply($second, headers: "Set-Cookie: {$first}; path=/\r\n"),
            'delay' => $this->delay((int) $first, $second),
            'barrier' => $this->barrier($first, (int) $second, $third),
            'stall' => $this->stall($first, $second),
            'stall-midway' => new Reply($second, midway: fn() => $this->stall($first, '')),
            'arrived' => new Reply((string) ($this->arrivals[$first] ?? 0)),
            'release' => $this->release($first),
            'truncate' => new Reply($first, midway: static fn() => throw new HangUp()),
            'close' => throw new HangUp(),
            'reset' => throw new HangUp(reset: true),
            default => new Reply("no route for {$path}", 404),
        };
    }

    private function delay(int $milliseconds, string $text): Reply
    {
        $deadline = hrtime(true) + ($milliseconds * 1_000_000);
        $this->loop->awaitCondition(static fn(): bool => hrtime(true) >= $deadline);

        return new Reply($text);
    }

    private function barrier(string $name, int $count, string $text): Reply
    {
        $this->arrive($name);
        $this->loop->awaitCondition(fn(): bool => $this->arrivals[$name] >= $count);

        return new Reply($text);
    }

    private function stall(string $name, string $text): Reply
    {
        $this->arrive($name);
        $this->loop->awaitCondition(fn(): bool => isset($this->released[$name]));

        return new Reply($text);
    }

    private function arrive(string $name): void
    {
        $this->arrivals[$name] = ($this->arrivals[$name] ?? 0) + 1;
    }

    private function release(string $name): Reply
    {
        $this->released[$name] = true;

        return new Reply('released');
    }
}
