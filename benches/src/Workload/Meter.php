<?php

declare(strict_types=1);

namespace Bench\Workload;

use Closure;
use RuntimeException;

final class Meter
{
    /**
     * @param Closure(): int $work Returns how many operations it completed.
     * @return array{cpu: float, wall: float} CPU microseconds for each operation, and milliseconds for them all.
     */
    public static function time(int $operations, Closure $work): array
    {
        [$cpu, $wall] = [self::cpuMicroseconds(), hrtime(true)];
        $completed = self::counted($work);
        $sample = ['cpu' => (self::cpuMicroseconds() - $cpu) / $operations, 'wall' => (hrtime(true) - $wall) / 1e6];
        self::expect($operations, $completed, 'operations completed');
        return $sample;
    }

    /**
     * Marks the work for Harness\Counter, with a call that nothing else makes.
     *
     * @template T
     * @param Closure(): T $work
     * @return T
     */
    public static function counted(Closure $work): mixed
    {
        posix_getppid();
        $result = $work();
        posix_getppid();
        return $result;
    }

    public static function expect(int $expected, int $actual, string $what): void
    {
        if ($actual !== $expected) {
            throw new RuntimeException("{$actual} {$what}, not {$expected}");
        }
    }

    /** @param 'VmRSS'|'VmHWM' $field Resident now, or at the peak. */
    public static function residentKilobytes(string $field = 'VmRSS'): int
    {
        return (int) explode("{$field}:", file_get_contents('/proc/self/status'))[1];
    }

    /** Needs no file read, which some contenders turn into a wait. It starts at the parent process's size. */
    public static function peakKilobytes(): int
    {
        return getrusage()['ru_maxrss'];
    }

    /** What another process has used, in all its threads. Exact once that process is off the CPU. */
    public static function cpuMicrosecondsOf(int $pid): float
    {
        $nanoseconds = static fn(string $file): int => (int) file_get_contents($file);
        return array_sum(array_map($nanoseconds, glob("/proc/{$pid}/task/*/schedstat"))) / 1e3;
    }

    private static function cpuMicroseconds(): float
    {
        $usage = getrusage();
        $seconds = $usage['ru_utime.tv_sec'] + $usage['ru_stime.tv_sec'];
        return ($seconds * 1e6) + $usage['ru_utime.tv_usec'] + $usage['ru_stime.tv_usec'];
    }
}
