<?php

declare(strict_types=1);

namespace Bench\Harness;

use Bench\Workload\Load;
use RuntimeException;

/** Counts what a process does between two of callgrind's dumps, in all its threads. */
final class Counter
{
    /** Without valgrind, the vDSO answers these and the kernel is not entered. */
    private const CLOCK_READS = ['clock_gettime', 'gettimeofday', 'time'];

    /** @param string $folder For temporary files. */
    public function __construct(
        private readonly string $folder,
    ) {}

    /**
     * Counts the last work that the workload gives to Meter.
     *
     * @param array{class-string, string} $workload
     * @param array<string, mixed> $arguments
     */
    public function worker(Setup $setup, array $workload, array $arguments, int $operations): Counts
    {
        $worker = new Process([
            ...$this->lateCallgrind(),
            '--dump-before=getppid',
            ...$setup->command($workload, $arguments),
        ]);
        $worker->report();
        $worker->finish();
        return $this->read($worker->pid(), $operations);
    }

    /** @param ?string $reply Null for an echo server. */
    public function server(Setup $setup, ?string $reply, int $connections, int $each, int $idle): Counts
    {
        $server = Sampler::onSharedCore([
            ...$this->lateCallgrind(),
            ...$setup->command([Load::class, 'serve'], ['reply' => $reply]),
        ]);
        ['pid' => $pid, 'port' => $port] = $server->report();
        try {
            $idlers = Sampler::client('idle', ['port' => $port, 'connections' => $idle]);
            $idlers->report();
            $this->dump($pid);
            $load = Sampler::client('echoes', [
                'port' => $port,
                'connections' => $connections,
                'each' => $each,
                'reply' => $reply,
            ]);
            $load->report();
            $this->dump($pid);
            return $this->read($pid, $connections * $each);
        } finally {
            posix_kill($pid, SIGKILL);
        }
    }

    public function fpm(int $requests, int $roundTrips): Counts
    {
        $fpm = new Fpm(Setup::extensionOnly(), $this->folder, $this->callgrind());
        $worker = $fpm->request($roundTrips);
        $this->dump($worker);
        for ($i = 0; $i < $requests; $i++) {
            $fpm->request($roundTrips);
        }
        $this->dump($worker);
        return $this->read($worker, $requests * max(1, $roundTrips));
    }

    /** @return list<string> */
    private function callgrind(): array
    {
        return [
            'valgrind',
            '--tool=callgrind',
            // The log then shows each dump among the system calls.
            '--verbose',

            '--trace-syscalls=yes',
            "--log-file={$this->folder}/valgrind.%p",
            "--callgrind-out-file={$this->folder}/callgrind.%p",
            // A larger move of the stack pointer is a switch between Fibers.
            '--max-stackframe=131072',
            // Lets vgdb reach php-fpm's worker.
            '--trace-children=yes',
            '--trace-children-skip=*',
            '--read-inline-info=no',
            '--dump-line=no',
        ];
    }

    /** @return list<string> Leaves PHP's start-up uninstrumented, which halves its time. worker.php does the rest. */
    private function lateCallgrind(): array
    {
        return ['env', 'BENCH_START_CALLGRIND=1', ...$this->callgrind(), '--instr-atstart=no'];
    }

    /** Has callgrind dump, once the process has finished its work and sleeps. */
    private function dump(int $pid): void
    {
        while (!str_contains(file_get_contents("/proc/{$pid}/stat"), ') S ')) {
            usleep(1000);
        }
        exec("vgdb --pid={$pid} --max-invoke-ms=10 v.set log_output -c dump 2>&1", $output, $status);
        if ($status !== 0) {
            throw new RuntimeException(implode(' ', $output));
        }
    }

    private function read(int $pid, int $operations): Counts
    {
        $spans = preg_split(
            '/Start dumping at BB \d+ \((?!Prg\.Term).*/',
            file_get_contents("{$this->folder}/valgrind.{$pid}"),
        );
        $dumps = count($spans) - 1;
        if (
            $dumps < 2
            || !preg_match('/^totals: (\d+)/m', file_get_contents("{$this->folder}/callgrind.{$pid}.{$dumps}"), $total)
        ) {
            throw new RuntimeException('callgrind counted nothing');
        }
        // A call that blocks has a second line, with dots in the place of its name.
        preg_match_all('/SYSCALL\[[\d,]+\]\(\d+\) +(?:sys_)?(\w+)/', $spans[$dumps - 1], $calls);
        array_map(unlink(...), glob("{$this->folder}/{valgrind,callgrind}.{$pid}{,.*}", GLOB_BRACE));
        return new Counts($operations, (int) $total[1], array_count_values(array_diff($calls[1], self::CLOCK_READS)));
    }
}
