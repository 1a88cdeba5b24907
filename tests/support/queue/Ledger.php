<?php

declare(strict_types=1);

/** Reads what each QueueJob notes. Workers that start after it was made write to it. */
final class Ledger
{
    /** @var array<int, int> How often each job has begun, by its id. */
    public array $attempts = [];
    public int $ended = 0;
    public int $mostAtOnce = 0;

    /** @var list<float> When each attempt ended, in seconds since the first began. */
    public array $endings = [];

    private int $running = 0;
    private ?int $start = null;
    private int $offset = 0;
    private readonly string $file;

    public function __construct()
    {
        $this->file = tempnam(sys_get_temp_dir(), 'ledger');
        putenv("QUEUE_LEDGER={$this->file}");
    }

    public function __destruct()
    {
        array_map(unlink(...), glob("{$this->file}*"));
    }

    public function update(): self
    {
        $lines = explode("\n", file_get_contents($this->file, offset: $this->offset));
        // The last is empty, or still being written.
        foreach (array_slice($lines, 0, -1) as $line) {
            $this->offset += strlen($line) + 1;
            [$event, $id, $time] = sscanf($line, '%s %d %d');
            $this->start ??= $time;
            if ($event === 'began') {
                $this->attempts[$id] = ($this->attempts[$id] ?? 0) + 1;
                $this->mostAtOnce = max($this->mostAtOnce, ++$this->running);
            } else {
                $this->running--;
                $this->ended++;
                $this->endings[] = ($time - $this->start) / 1e9;
            }
        }

        return $this;
    }
}
