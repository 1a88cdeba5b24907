<?php

declare(strict_types=1);

namespace Bench\Harness;

use Bench\Workload\Meter;
use FastCgiRequest;
use RuntimeException;

/** A php-fpm with one worker, for what the loaded extension costs requests that never use it. */
final class Fpm
{
    private const BATCHES = 40;

    private readonly Process $process;
    private readonly string $socket;

    /** @param list<string> $wrapper A command to put around it. */
    public function __construct(Setup $setup, string $folder, array $wrapper = [])
    {
        $base = tempnam($folder, 'fpm');
        $this->socket = "{$base}.sock";
        file_put_contents(
            $base,
            "error_log={$base}.log\n[www]\nlisten={$this->socket}\npm=static\npm.max_children=1\nclear_env=no\n",
        );
        $this->process = Sampler::onSharedCore([
            ...$wrapper,
            getenv('BENCH_FPM'),
            '-FR',
            '-y',
            $base,
            ...$setup->phpOptions(),
            '-dopcache.file_update_protection=0',
        ]);
        for ($tries = 6000; !@stream_socket_client("unix://{$this->socket}"); $tries--) {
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

    /** Returns the process id that the script prints. */
    public function request(int $roundTrips): int
    {
        $script = dirname(__DIR__, 2) . '/programs/fpm_request.php';
        return (int) $this->get($script, ['round_trips' => $roundTrips]);
    }

    /** @param array<string, scalar> $query */
    public function get(string $script, array $query): string
    {
        return (new FastCgiRequest("unix://{$this->socket}", $script, $query))->body();
    }
}
