<?php

declare(strict_types=1);

$queue = ['queue' => 'default', 'retry_after' => (int) env('QUEUE_RETRY_AFTER', 600)];

return [
    'default' => env('QUEUE_CONNECTION', 'sync'),
    'connections' => [
        'sync' => ['driver' => 'sync'],
        'database' => ['driver' => 'database', 'table' => 'jobs', ...$queue],
        'redis' => ['driver' => 'redis', 'connection' => 'default', ...$queue],
    ],
    'batching' => ['database' => env('DB_CONNECTION', 'mysql'), 'table' => 'job_batches'],
    'failed' => ['driver' => 'database-uuids', 'database' => env('DB_CONNECTION', 'mysql'), 'table' => 'failed_jobs'],
];
