<?php

declare(strict_types=1);

namespace App;

use Illuminate\Console\Command;

final class DispatchPlans extends Command
{
    protected $signature = 'dispatch-plans {file}';

    public function handle(): void
    {
        foreach (json_decode(file_get_contents($this->argument('file')), true) as $plan) {
            PlannedJob::dispatch($plan);
        }
    }
}
