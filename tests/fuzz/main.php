<?php

// Behind scripts/fuzz: main.php FIRST_SEED COUNT SECONDS SHRINK SCRATCH FAILURES COMMAND...

declare(strict_types=1);

require __DIR__ . '/ProgramGenerator.php';
require __DIR__ . '/Runner.php';

[, $first, $count, $seconds, $shrink, $scratch, $failures] = $argv;
$runner = new Runner(array_slice($argv, 7), (int) $seconds, $scratch);
$failed = 0;
for ($seed = (int) $first; $seed < ($first + $count); $seed++) {
    $program = (new ProgramGenerator($seed))->program();
    $fault = $runner->fault($program);
    if ($fault === '') {
        continue;
    }
    $failed++;
    $path = "{$failures}/{$seed}.php";
    is_dir($failures) || mkdir($failures, recursive: true);
    file_put_contents($path, Runner::source($shrink === 'true' ? $runner->shrink($program, $fault) : $program));
    echo "FAILED: seed {$seed}, saved as {$path}\n", preg_replace('/^/m', '    ', substr($fault, 0, 3000)), "\n";
}
printf("%d passed, %d failed\n", $count - $failed, $failed);
exit($failed === 0 ? 0 : 1);
