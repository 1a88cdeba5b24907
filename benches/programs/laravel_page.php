<?php

declare(strict_types=1);

// The tests' Laravel page, which can also run in Laravel's own ways. It is the artisan of their child processes too.

use Bench\Workload\LaravelOnly;
use Illuminate\Http\Request;
use Symfony\Component\Console\Input\ArgvInput;

require __DIR__ . '/../../tests/laravel/app/autoload.php';
require __DIR__ . '/../../tests/support/page/PageRequest.php';
require __DIR__ . '/../src/Workload/LaravelOnly.php';

const ARTISAN_BINARY = __FILE__;

if (PHP_SAPI === 'cli') {
    exit(App\createApplication(package: false)->handleCommand(new ArgvInput()));
}
$app = App\createApplication((new PageRequest())->hasPackage);
if (in_array($_GET['mode'], ['http-pool', 'processes'], true)) {
    $app->bind(App\PageController::class, LaravelOnly::class);
}
$app->handleRequest(Request::capture());
