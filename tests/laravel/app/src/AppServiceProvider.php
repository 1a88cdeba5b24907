<?php

declare(strict_types=1);

namespace App;

use Illuminate\Support\ServiceProvider;

final class AppServiceProvider extends ServiceProvider
{
    public function register(): void
    {
        $this->app->scoped(Basket::class);
        $this->app->runningInConsole() && $this->commands([DispatchPlans::class]);
    }

    public function boot(): void
    {
        $this->loadRoutesFrom(base_path('routes/web.php'));
    }
}
