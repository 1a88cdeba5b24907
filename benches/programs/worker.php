<?php

declare(strict_types=1);

// Takes one sample in a process of its own, and prints it as JSON.
// Usage: worker.php CLASS::METHOD JSON_ARGUMENTS [CONTENDER_CLASS]

require __DIR__ . '/../autoload.php';

if (getenv('BENCH_START_CALLGRIND')) {
    exec('vgdb --max-invoke-ms=10 --pid=' . getmypid() . ' instrumentation on 2>&1');
}

$contender = array_map(static fn(string $class): object => new $class(), array_slice($argv, 3));
echo json_encode($argv[1](...$contender, ...json_decode($argv[2], true, flags: JSON_THROW_ON_ERROR))), "\n";
