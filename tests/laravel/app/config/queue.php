<?php

declare(strict_types=1);

return [
    'default' => 'sync',
    'connections' => [
        'sync' => ['driver' => 'sync'],
        'database' => ['driver' => 'database', 'table' => 'jobs', 'queue' => 'default'],
        'redis' => ['driver' => 'redis', 'connection' => 'default', 'queue' => 'default'],
    ],
];
