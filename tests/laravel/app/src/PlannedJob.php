<?php

declare(strict_types=1);

namespace App;

use Illuminate\Bus\Queueable;
use Illuminate\Contracts\Queue\ShouldQueue;
use Illuminate\Foundation\Bus\Dispatchable;
use Illuminate\Queue\InteractsWithQueue;
use Illuminate\Support\Facades\DB;
use Illuminate\Support\Facades\Log;
use QueueJob;

/** For QueueRunner and the benchmark. */
final class PlannedJob implements ShouldQueue
{
    use Dispatchable;
    use InteractsWithQueue;
    use Queueable;

    public function __construct(
        public readonly array $plan,
    ) {}

    public function handle(Basket $basket): void
    {
        $job = new QueueJob($this->plan);
        $basket->items[] = $job->id;
        Log::withContext(['job' => $job->id]);
        if ($job->onlyWaits) {
            $job->work();

            return;
        }
        DB::transaction(static function () use ($job): void {
            Note::create(['text' => "{$job->id} began"]);
            foreach ($job->followUps() as $plan) {
                self::dispatch($plan)->afterCommit();
            }
            $job->work();
            Note::create(['text' => "{$job->id} saw " . implode(' ', app(Basket::class)->items)]);
        });
    }
}
