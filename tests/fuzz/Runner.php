<?php

declare(strict_types=1);

require_once __DIR__ . '/Statement.php';

/** Runs programs, each in a process of its own, and says what went wrong. */
final class Runner
{
    /** What a healthy program may log: the extension's reports, and the fatal errors that programs ask for. */
    private const EXPECTED_LOG = '/^(fiber_scheduler: |PHP Fatal error: +(Uncaught |Cannot redeclare (function )?strlen))/';

    /** @param list<string> $command PHP with the extension loaded. */
    public function __construct(
        private readonly array $command,
        private readonly int $seconds,
        private readonly string $folder,
    ) {}

    public static function source(Statement $program): string
    {
        $world = var_export(__DIR__ . '/World.php', true);

        return <<<PHP
            <?php
            use Scheduler\\{CancelledError, Channel, Deferred, Task};
            require {$world};
            \$w = new World();
            {$program->source()}
            PHP;
    }

    /** Empty if the program ran well. The first line names the kind of fault. */
    public function fault(Statement $program): string
    {
        [$script, $log, $output] = ["{$this->folder}/program.php", "{$this->folder}/log", "{$this->folder}/output"];
        file_put_contents($script, self::source($program));
        file_put_contents($log, '');
        $settings = [
            '-d',
            "error_log={$log}",
            '-d',
            'log_errors=1',
            '-d',
            'display_errors=0',
            '-d',
            'memory_limit=128M',
        ];
        $command = ['timeout', '--kill-after=5', (string) $this->seconds, ...$this->command, ...$settings, $script];
        $pipes = [];
        $status = proc_close(proc_open(
            $command,
            [
                ['file',     '/dev/null', 'r'],
                ['file',     $output,     'w'],
                ['redirect', 1],
            ],
            $pipes,
        ));

        $entries = preg_split('/^\[[^]]+] /m', file_get_contents($log), flags: PREG_SPLIT_NO_EMPTY);
        $expectedStatus = preg_grep('/^PHP Fatal error/', $entries) === [] ? [0] : [0, 255];
        $unexpected = [...preg_grep(self::EXPECTED_LOG, $entries, PREG_GREP_INVERT), ...preg_grep('/panic/', $entries)];

        return trim(match (true) {
            in_array($status, $expectedStatus, true) => '',
            $status === 124 => "hung\n",
            default => "ended with status {$status}\n",
        } . file_get_contents($output)
            . implode('', $unexpected));
    }

    /** The smallest program found that still has the same kind of fault. */
    public function shrink(Statement $program, string $fault): Statement
    {
        $kind = static fn(string $fault): string => preg_replace('/\d{4,}|^\[.*?]|\n.*|\(\d+\)|line \d+/s', '', $fault);
        // Candidates that were tried before the last success mostly fail again, so they go last.
        for ($start = 0, $improved = true; $improved;) {
            $candidates = iterator_to_array($program->simplifications(), false);
            $improved = false;
            foreach (array_slice($candidates, $start, null, true) + $candidates as $start => $candidate) {
                if ($kind($this->fault($candidate)) !== $kind($fault)) {
                    continue;
                }
                [$program, $improved] = [$candidate, true];
                break;
            }
        }

        return $program;
    }
}
