<?php

declare(strict_types=1);

/** A queue worker in a process of its own, which is killed with this object. */
final class WorkerProcess
{
    public readonly int $pid;

    /** @var resource */
    private readonly mixed $process;
    private readonly string $log;
    private ?string $ending = null;

    /**
     * @param list<string> $arguments For PHP.
     * @param array<string, string|int> $environment Added to this process's.
     */
    public function __construct(array $arguments, array $environment = [], bool $hasExtension = true)
    {
        $this->log = tempnam(sys_get_temp_dir(), 'worker');
        $extension = $hasExtension ? ['-d', 'extension=' . getenv('FIBER_SCHEDULER_SO')] : [];
        $pipes = [];
        $this->process = proc_open(
            [PHP_BINARY, ...$extension, ...$arguments],
            [['null'], ['file', $this->log, 'a'], ['redirect', 1]],
            $pipes,
            env_vars: $environment + getenv(),
        );
        $this->pid = proc_get_status($this->process)['pid'];
    }

    public function __destruct()
    {
        $this->signal(SIGKILL);
        proc_close($this->process);
        unlink($this->log);
    }

    public function signal(int $signal): void
    {
        if ($this->ending() === null) {
            proc_terminate($this->process, $signal);
        }
    }

    /** Such as "status 0" or "signal 9". Null while it runs. */
    public function ending(): ?string
    {
        if ($this->ending === null && !($status = proc_get_status($this->process))['running']) {
            $this->ending = $status['signaled'] ? "signal {$status['termsig']}" : "status {$status['exitcode']}";
        }

        return $this->ending;
    }

    public function wait(): string
    {
        $this->until(fn(): bool => $this->ending() !== null);

        return $this->ending;
    }

    /** Fails if the process ends first, or after this many seconds. This process's tasks run meanwhile. */
    public function until(Closure $condition, float $seconds = 90.0): void
    {
        for ($deadline = time() + $seconds; !$condition();) {
            if (($this->ending() !== null || time() > $deadline) && !$condition()) {
                $what = $this->ending === null ? 'hangs' : "ended with {$this->ending}";
                throw new RuntimeException("The worker {$what}: " . substr($this->output(), -3000));
            }
            class_exists(Scheduler::class) ? (new Scheduler())->sleep(0.01) : usleep(10_000);
        }
    }

    public function output(): string
    {
        return file_get_contents($this->log);
    }

    /** @param 'VmHWM'|'RssAnon' $field */
    public function megabytes(string $field): float
    {
        return (int) explode("{$field}:", file_get_contents("/proc/{$this->pid}/status"))[1] / 1024;
    }
}
