<?php

declare(strict_types=1);

namespace App;

use Illuminate\Contracts;
use Illuminate\Foundation;
use Illuminate\Foundation\Application;

/** The application's bootstrap/app.php, in the style of its version. */
function createApplication(bool $package): Application
{
    $base = getenv('LARAVEL_TEST_FOLDER') . ($package ? '/package' : '/plain');
    if (method_exists(Application::class, 'configure')) {
        // Debian's package looks for the framework's own configuration in the wrong place.
        return Application::configure($base)
            ->withMiddleware()
            ->withExceptions()
            ->create()
            ->dontMergeFrameworkConfiguration();
    }
    $app = new Application($base);
    $app->singleton(Contracts\Http\Kernel::class, Foundation\Http\Kernel::class);
    $app->singleton(Contracts\Console\Kernel::class, Foundation\Console\Kernel::class);
    $app->singleton(Contracts\Debug\ExceptionHandler::class, Foundation\Exceptions\Handler::class);

    return $app;
}

/** What `artisan config:cache` writes. */
function cacheConfiguration(bool $package): void
{
    $app = createApplication($package);
    $app->make(Contracts\Console\Kernel::class)->bootstrap();
    file_put_contents($app->getCachedConfigPath(), '<?php return ' . var_export($app['config']->all(), true) . ';');
}
