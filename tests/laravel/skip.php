<?php

declare(strict_types=1);

require_once __DIR__ . '/Installation.php';
require_once __DIR__ . '/../support/skip.php';

if (Installation::obstacle() !== null) {
    exit('skip ' . Installation::obstacle());
}
if (!function_exists('pcntl_fork')) {
    exit('skip each run needs a process of its own, from pcntl');
}
skipUnderValgrind('a whole application takes too long');

function skipBeforeLaravel(int $major): void
{
    require_once __DIR__ . '/app/autoload.php';
    if ((int) Illuminate\Foundation\Application::VERSION < $major) {
        exit("skip this needs Laravel {$major}");
    }
}
