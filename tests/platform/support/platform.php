<?php

declare(strict_types=1);

require_once __DIR__ . '/../../hooks/support/hooks.php';

function skipWithoutCommand(string $name): void
{
    if (shell_exec("command -v {$name}") === null) {
        exit("skip there is no {$name}");
    }
}

/** Compiles a C file of this folder, and gives the library's path. */
function compiledLibrary(string $name, string $flags = ''): string
{
    $library = temporaryFile();
    $source = escapeshellarg(__DIR__ . "/{$name}.c");
    passthru("cc -shared -fPIC -w {$flags} {$source} -o " . escapeshellarg($library), $status);

    return $status === 0 ? $library : throw new Failure("cannot compile {$name}.c");
}

/** The descriptor of the one socket that the call opens. Gives it after what the call returns. */
function withDescriptor(Closure $open): array
{
    $sockets = static fn(): array => array_filter(
        glob('/proc/self/fd/*'),
        static fn(string $path): bool => str_starts_with((string) @readlink($path), 'socket:'),
    );
    $before = $sockets();
    $opened = $open();

    return [$opened, (int) basename(current(array_diff($sockets(), $before)))];
}

/** @return array<string, string> The rows of `php --ri`. */
function extensionInfo(): array
{
    ob_start();
    (new ReflectionExtension('fiber_scheduler'))->info();
    preg_match_all('/^(.+?) => (.*)$/m', ob_get_clean(), $rows);

    return array_combine($rows[1], $rows[2]);
}

/** A copy of this PHP that binds each function at its first call, as that of the Docker images does. */
function lazilyBoundPhp(): string
{
    [$dynamic, $sealed, $flags, $bindNow, $moreFlags] = [2, 0x6474_e552, 30, 24, 0x6fff_fffb];
    $image = file_get_contents(PHP_BINARY);
    $word = static fn(string $format, int $offset): int => unpack($format, $image, $offset)[1];
    $write = static function (int $offset, string $bytes) use (&$image): void {
        $image = substr_replace($image, $bytes, $offset, strlen($bytes));
    };
    for ($index = 0; $index < $word('v', 56); $index++) {
        $header = $word('P', 32) + (56 * $index);
        if ($word('V', $header) === $sealed) {
            $write($header, pack('V', 0));
        }
        for (
            $entry = $word('P', $header + 8);
            $word('V', $header) === $dynamic && $word('P', $entry) !== 0;
            $entry += 16
        ) {
            $write($entry, match ($word('P', $entry)) {
                $flags, $bindNow => pack('PP', $flags, 0),
                $moreFlags => pack('PP', $moreFlags, $word('P', $entry + 8) & ~1),
                default => '',
            });
        }
    }
    $path = temporaryFile($image);
    chmod($path, 0o700);

    return $path;
}
