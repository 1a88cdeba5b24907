<?php

// Debian's copies of Guzzle and Predis.

declare(strict_types=1);

const LIBRARY_FOLDER = '/usr/share/php';

/** @param 'GuzzleHttp'|'PhpAmqpLib'|'Predis'|'Symfony/Component/HttpClient' $library */
function hasLibrary(string $library): bool
{
    return is_file(LIBRARY_FOLDER . "/{$library}/autoload.php");
}

/** @param 'GuzzleHttp'|'PhpAmqpLib'|'Predis'|'Symfony/Component/HttpClient' $library */
function loadLibrary(string $library): void
{
    // They may be older than the PHP under test.
    error_reporting(error_reporting() & ~E_DEPRECATED);
    set_include_path(LIBRARY_FOLDER);
    require_once LIBRARY_FOLDER . "/{$library}/autoload.php";
}
