<?php

declare(strict_types=1);

namespace Bench\Harness;

use Bench\Workload\Meter;
use FastCgiRequest;
use RuntimeException;

/** A php-fpm that ends with this object. A lone worker is kept on one core, so that its figures repeat. */
final class Fpm
{
    private const BATCHES = 40;

    /** Linux counts the CPU time of children in hundredths of a second. */
    private const TICK_MICROSECONDS = 10_000;

    public readonly string $address;
    private readonly Process $process;

    /** @param list<string> $wrapper A command to put around it. */
    public function __construct(Setup $setup, string $folder, array $wrapper = [], int $workers = 1)
    {
        $base = tempnam($folder, 'fpm');
        $this->address = "unix://{$base}.sock";
        file_put_contents(
            $base,
            "error_log={$base}.log\n[www]\nlisten={$base}.sock\npm=static\npm.max_children={$workers}\nclear_env=no\n",
        );
        $command = [
            ...$wrapper,
            getenv('BENCH_FPM'),
            '-FR',
            '-y',
            $base,
            ...$setup->phpOptions(),
            '-dopcache.file_update_protection=0',
        ];
        $this->process = $workers === 1 ? Sampler::onSharedCore($command) : new Process($command);
        for ($tries = 6000; !@stream_socket_client($this->address); $tries--) {
            $tries > 0 ? usleep(10_000) : throw new RuntimeException('php-fpm did not start');
        }
    }

    /**
     * A difference of 2% shows only if both sides meet the same noise, so they take turns in short batches.
     *
     * @return array<string, float> CPU microseconds for each request, with the extension and without.
     */
    public static function compare(string $folder, int $requests, int $roundTrips): array
    {
        $sides = ['cpu' => new self(Setup::extensionOnly(), $folder), 'plain' => new self(Setup::plainPhp(), $folder)];
        $batches = [];
        for ($i = 0; $i < self::BATCHES; $i++) {
            foreach ($sides as $metric => $side) {
                $batches[$metric][] = $side->batch($requests, $roundTrips);
            }
        }
        return array_map(Figures::median(...), $batches);
    }

    private function batch(int $requests, int $roundTrips): float
    {
        $worker = $this->request(0);
        $before = self::settledCpu($worker);
        for ($i = 0; $i < $requests; $i++) {
            Meter::expect($worker, $this->request($roundTrips), 'is the worker that answered');
        }
        return (self::settledCpu($worker) - $before) / $requests;
    }

    /** A worker ends its request after it has answered. */
    public static function settledCpu(int $worker): float
    {
        while (!str_contains(file_get_contents("/proc/{$worker}/stat"), ') S ')) {
            usleep(100);
        }
        return Meter::cpuMicrosecondsOf($worker);
    }

    /** Microseconds that all workers have used, with the processes that they have started and waited for. */
    public function cpuWithChildren(): float
    {
        [$total, $workers] = [0.0, []];
        exec("pgrep --parent {$this->process->pid()}", $workers);
        foreach ($workers as $worker) {
            $total += self::settledCpu((int) $worker);
            $fields = explode(' ', strrchr(file_get_contents("/proc/{$worker}/stat"), ')'));
            $total += ((int) $fields[14] + (int) $fields[15]) * self::TICK_MICROSECONDS;
        }
        return $workers === [] ? throw new RuntimeException('php-fpm has no workers') : $total;
    }

    /** Returns the process id that the script prints. */
    public function request(int $roundTrips): int
    {
        $script = dirname(__DIR__, 2) . '/programs/fpm_request.php';
        return (int) $this->get($script, ['round_trips' => $roundTrips]);
    }

    /** @param array<string, scalar> $query */
    public function get(string $script, array $query): string
    {
        return (new FastCgiRequest($this->address, $script, $query))->body();
    }
}
