<?php

// For SKIPIF sections. A test names the extensions that it needs in EXTENSIONS.

declare(strict_types=1);

require_once __DIR__ . '/libraries.php';

/** @param 'GuzzleHttp'|'PhpAmqpLib'|'Predis'|'Symfony/Component/HttpClient' $library */
function skipWithoutLibrary(string $library): void
{
    if (!hasLibrary($library)) {
        exit("skip {$library} is not in " . LIBRARY_FOLDER);
    }
}

function skipWithoutFpm(): void
{
    if ((string) getenv('TEST_PHP_FPM') === '') {
        exit('skip this PHP has no php-fpm');
    }
}

/** Marks a known fault. The test still runs, and scripts/test fails if it passes. */
function expectFailureIf(bool $condition, string $reason): void
{
    if ($condition) {
        exit("xfail {$reason}");
    }
}

function skipUnderValgrind(string $reason): void
{
    if (getenv('TEST_VALGRIND') !== false) {
        exit("skip under valgrind: {$reason}");
    }
}

/** @param 'mongodb'|'rabbitmq' $server */
function skipWithoutHeavyServer(string $server): void
{
    if (getenv('TEST_' . strtoupper($server) . '_PORT') === false) {
        exit("skip only scripts/test --heavy starts {$server}");
    }
}
