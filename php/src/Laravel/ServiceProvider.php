<?php

declare(strict_types=1);

namespace Scheduler\Laravel;

use Illuminate\Concurrency\ConcurrencyManager;
use Illuminate\Container\Container;
use Illuminate\Contracts\Debug\ExceptionHandler;
use Illuminate\Database\Connectors;
use Illuminate\Support\Env;
use Scheduler;
use Throwable;

/** Pools the database connections, and joins the scheduler to Laravel's error handler, Concurrency and Octane. */
final class ServiceProvider extends \Illuminate\Support\ServiceProvider
{
    private const CONNECTORS = [
        'db.connector.mysql' => Connectors\MySqlConnector::class,
        'db.connector.mariadb' => Connectors\MariaDbConnector::class,
        'db.connector.pgsql' => Connectors\PostgresConnector::class,
    ];

    public function register(): void
    {
        if ($this->app->runningInConsole()) {
            $this->addWorker();
        }
        // A PHP without the extension, such as a build server's, can still run artisan.
        if (!\extension_loaded('fiber_scheduler')) {
            return;
        }
        $this->poolConnections();
        $this->addConcurrencyDriver();
        // Octane gives each request its own application, so it is looked up when needed.
        Scheduler::onError(
            static fn(Throwable $error) => Container::getInstance()->make(ExceptionHandler::class)->report($error),
        );

        if ($this->app->runningInConsole() || isset($_SERVER['LARAVEL_OCTANE'])) {
            $this->app['events']->listen(
                ['Laravel\Octane\Contracts\OperationTerminated', 'Laravel\Octane\Events\WorkerErrorOccurred'],
                self::endRequest(...),
            );
            $this->publishes([
                __DIR__ . '/config/scheduler.php' => $this->app->configPath('scheduler.php'),
            ], 'scheduler-config');
        }
    }

    private static function endRequest(): void
    {
        Scheduler::reset();
    }

    private function addWorker(): void
    {
        $this->app->singleton(
            Queue\WorkCommand::class,
            static fn(Container $app): object => new Queue\WorkCommand($app['queue.worker'], $app['cache.store']),
        );
        $this->commands([Queue\WorkCommand::class]);
    }

    /** Every PDO comes from a connector: the read and the write side's, and a reconnect's. */
    private function poolConnections(): void
    {
        $pooled = static fn(object $connector, Container $app): object => new PoolingConnector(
            $connector,
            $app['config'],
        );
        foreach (self::CONNECTORS as $name => $class) {
            $this->app->bindIf($name, static fn(): object => new $class());
            $this->app->extend($name, $pooled);
        }
    }

    private function addConcurrencyDriver(): void
    {
        $this->app->extend(ConcurrencyManager::class, static fn(ConcurrencyManager $manager): object => $manager->extend(
            'scheduler',
            fn(): object => new ConcurrencyDriver(),
        ));
        // A cached configuration has this already, and no longer says whether "process" was chosen.
        if ($this->app->configurationIsCached() || Env::get('CONCURRENCY_DRIVER') !== null) {
            return;
        }
        if (!is_file($this->app->configPath('concurrency.php'))) {
            $this->app['config']->set('concurrency.default', 'scheduler');
        }
    }
}
