<?php

declare(strict_types=1);

namespace Bench\Harness;

use Bench\Workload\Load;
use Bench\Workload\Meter;
use Bench\Workload\SlowServer;

/** Takes samples, each in fresh processes. */
final class Sampler
{
    private const WRK_MICROSECONDS = 400_000;

    /** @var null|array{Process, array<string, string>} */
    private ?array $slowServer = null;

    /**
     * @param string $folder For temporary files. It holds the compiled epoll_server.
     * @param list<string> $wrapper A command, such as a profiler, to put around each measured process.
     */
    public function __construct(
        public readonly string $folder,
        private readonly array $wrapper,
    ) {}

    /**
     * @param array{class-string, string} $workload
     * @param array<string, mixed> $arguments
     * @return array<string, float>
     */
    public function worker(Setup $setup, array $workload, array $arguments): array
    {
        $worker = new Process([...$this->wrapper, ...$setup->command($workload, $arguments)]);
        $sample = $worker->report();
        $worker->finish();
        return $sample;
    }

    /**
     * @param ?Setup $setup Null for the C server.
     * @param 'echo'|'http' $protocol
     * @return array<string, float> The server's CPU microseconds for each request.
     */
    public function server(?Setup $setup, string $protocol, int $connections, int $idle): array
    {
        $reply = $protocol === 'http' ? SlowServer::RESPONSE : null;
        $command = $setup?->command([Load::class, 'serve'], ['reply' => $reply]) ?? [
            "{$this->folder}/epoll_server",
            ...((array) $reply),
        ];
        $server = self::onSharedCore([...$this->wrapper, ...$command]);
        ['pid' => $pid, 'port' => $port] = $server->report();
        try {
            $idlers = self::client('idle', ['port' => $port, 'connections' => $idle]);
            $idlers->report();
            $before = Meter::cpuMicrosecondsOf($pid);
            $load = $protocol === 'http'
                ? self::wrk($port, $connections)
                : self::client('echoes', ['port' => $port, 'connections' => $connections, 'each' => 400]);
            ['requests' => $requests, 'errors' => $errors] = $load->report();
            Meter::expect(0, $requests === 0 ? $connections : $errors, 'requests failed');
            return ['cpu' => (Meter::cpuMicrosecondsOf($pid) - $before) / $requests];
        } finally {
            // The side that closes first keeps the connections in TIME_WAIT. The clients' would use up the ports.
            posix_kill($pid, SIGKILL);
            $server->finish();
        }
    }

    /** @return array<string, string> The addresses, by transport, of a server that starts on first use. */
    public function slowServer(): array
    {
        if ($this->slowServer === null) {
            $server = new Process(Setup::extensionOnly()->command([SlowServer::class, 'serve'], [$this->folder]));
            $this->slowServer = [$server, $server->report()];
        }
        return $this->slowServer[1];
    }

    /**
     * On one core and without preemption on wake-up, a server always finds a full batch of requests, as under
     * saturation. On two, the faster it is the more often it sleeps, and the figure would show the client's pace.
     *
     * @param list<string> $command
     */
    public static function onSharedCore(array $command): Process
    {
        $firstAllowedCore = (int) explode('Cpus_allowed_list:', file_get_contents('/proc/self/status'))[1];
        return new Process(['taskset', '-c', (string) $firstAllowedCore, 'chrt', '--batch', '0', ...$command]);
    }

    /** @param array<string, mixed> $arguments */
    public static function client(string $method, array $arguments): Process
    {
        return self::onSharedCore(Setup::plainPhp()->command([Load::class, $method], $arguments));
    }

    private static function wrk(int $port, int $connections): Process
    {
        $script = dirname(__DIR__, 2) . '/programs/wrk_report.lua';
        $wrk = self::onSharedCore([
            'wrk',
            '-t1',
            "-c{$connections}",
            '-d60',
            "-s{$script}",
            "http://127.0.0.1:{$port}/",
        ]);
        $wrk->report();
        // Its own durations are whole seconds.
        usleep(self::WRK_MICROSECONDS);
        $wrk->interrupt();
        return $wrk;
    }
}
