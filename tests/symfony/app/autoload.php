<?php

declare(strict_types=1);

// Debian's Symfony and Doctrine, the application and the package. TEST_SYMFONY_PATH names another folder of that layout.

function symfonyFolder(): string
{
    return getenv()['TEST_SYMFONY_PATH'] ?? '/usr/share/php';
}

const SYMFONY_PARTS = [
    'Symfony/Bundle/FrameworkBundle',
    'Symfony/Bundle/SecurityBundle',
    'Symfony/Bundle/TwigBundle',
    'Symfony/Bridge/Doctrine',
    'Symfony/Component/Console',
    'Symfony/Component/Form',
    'Symfony/Component/HttpClient',
    'Symfony/Component/Mailer',
    'Symfony/Component/Messenger',
    'Symfony/Component/Stopwatch',
    'Symfony/Component/Translation',
    'Symfony/Component/Validator',
    'Symfony/Component/Yaml',
    'Doctrine/ORM',
];

const WORKER_PARTS = [
    ...SYMFONY_PARTS,
    'Symfony/Bridge/Monolog',
    'Symfony/Component/Lock',
    'Symfony/Component/Messenger/Bridge/Doctrine',
    'Symfony/Component/Messenger/Bridge/Redis',
    'Symfony/Component/RateLimiter',
];

/** @return ?string Why these cannot be loaded. */
function missingPart(string ...$parts): ?string
{
    foreach ($parts as $part) {
        if (!is_file(symfonyFolder() . "/{$part}/autoload.php")) {
            return "{$part} is not in " . symfonyFolder() . ': use scripts/debian';
        }
    }

    return null;
}

function skipWithout(string ...$parts): void
{
    if (missingPart(...$parts) !== null) {
        exit('skip ' . missingPart(...$parts));
    }
}

function loadParts(string ...$parts): void
{
    // They may be older than the PHP under test.
    error_reporting(error_reporting() & ~E_DEPRECATED);
    set_include_path(symfonyFolder());
    foreach ($parts as $part) {
        require_once symfonyFolder() . "/{$part}/autoload.php";
    }
}

spl_autoload_register(static function (string $class): void {
    $files = [
        'Scheduler\Symfony\\' => __DIR__ . '/../../../php/src/Symfony/' . strtr(substr($class, 18), '\\', '/') . '.php',
        // Debian's autoloader lacks this class of the cache.
        "\xA9" => symfonyFolder() . '/Symfony/Component/Cache/Traits/ValueWrapper.php',
        'App\Entity\\' => __DIR__ . '/src/entities.php',
        'Composer\InstalledVersions' => __DIR__ . '/src/InstalledVersions.php',
        'App\\' => __DIR__ . '/src/' . strtr(substr($class, 4), '\\', '/') . '.php',
    ];
    foreach ($files as $prefix => $file) {
        if (str_starts_with($class, $prefix) && is_file($file)) {
            require_once $file;

            return;
        }
    }
});
