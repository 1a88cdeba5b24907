<?php

declare(strict_types=1);

namespace Bench\Workload;

use Closure;
use Scheduler;

/** Megabytes from one TCP connection to another. Other processes write and drain them. */
final class Copy
{
    private const MEGABYTE = 1 << 20;
    private const CHUNK = 65_536;

    /** @return array<string, float> */
    public static function pipe(int $megabytes): array
    {
        $scheduler = new Scheduler();
        return self::time($megabytes, static fn($from, $to): int => $scheduler
            ->spawn(static fn(): int => $scheduler->pipe($from, $to))
            ->await());
    }

    /** @return array<string, float> Plain PHP at its best: large chunks, and no read buffer. */
    public static function loop(int $megabytes): array
    {
        return self::time($megabytes, static function ($from, $to): int {
            stream_set_read_buffer($from, 0);
            $copied = 0;
            while (($data = fread($from, self::CHUNK)) !== '') {
                $copied += fwrite($to, $data);
            }
            return $copied;
        });
    }

    /**
     * @param Closure(resource, resource): int $copy
     * @return array<string, float>
     */
    private static function time(int $megabytes, Closure $copy): array
    {
        [[$source, $from], [$to, $sink]] = [self::connectedPair(), self::connectedPair()];
        $writer = proc_open(['dd', 'if=/dev/zero', 'bs=1M', "count={$megabytes}", 'status=none'], [1 => $source], $_);
        fclose($source);
        $counter = proc_open(['wc', '-c'], [$sink, ['pipe', 'w']], $pipes);

        $sample = Meter::time($megabytes, static fn(): int => intdiv($copy($from, $to), self::MEGABYTE));
        stream_socket_shutdown($to, STREAM_SHUT_WR);
        Meter::expect($megabytes * self::MEGABYTE, (int) fgets($pipes[1]), 'bytes arrived');
        array_map(proc_close(...), [$writer, $counter]);
        return $sample;
    }

    /** @return array{resource, resource} */
    private static function connectedPair(): array
    {
        $listener = stream_socket_server('tcp://127.0.0.1:0');
        return [stream_socket_client(stream_socket_get_name($listener, false)), stream_socket_accept($listener)];
    }
}
