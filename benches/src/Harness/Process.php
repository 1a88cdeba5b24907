<?php

declare(strict_types=1);

namespace Bench\Harness;

use RuntimeException;

/** A child that reports in lines of JSON. It is stopped when this object goes. */
final class Process
{
    /** @var resource */
    private $process;
    /** @var array<int, resource> */
    private array $pipes = [];

    /** @param list<string> $command */
    public function __construct(array $command)
    {
        $this->process = proc_open($command, [['pipe', 'r'], ['socket'], ['redirect', 1]], $this->pipes);
        stream_set_timeout($this->pipes[1], 600);
    }

    public function __destruct()
    {
        proc_terminate($this->process);
        proc_close($this->process);
    }

    public function pid(): int
    {
        return proc_get_status($this->process)['pid'];
    }

    /** @return array<string, mixed> */
    public function report(): array
    {
        $output = '';
        while (($line = fgets($this->pipes[1])) !== false) {
            if (str_starts_with($line, '{')) {
                return json_decode($line, true, flags: JSON_THROW_ON_ERROR);
            }
            $output .= $line;
        }
        throw new RuntimeException($output === '' ? 'it ended or hung without a report' : trim($output));
    }

    /** Lets it end by itself, so that a profiler around it can write its results. */
    public function finish(): void
    {
        stream_get_contents($this->pipes[1]);
    }

    public function interrupt(): void
    {
        proc_terminate($this->process, SIGINT);
    }
}
