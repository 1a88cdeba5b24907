<?php

declare(strict_types=1);

return [
    'default' => env('LOG_CHANNEL', 'memory'),
    'channels' => [
        'memory' => ['driver' => 'monolog', 'handler' => Monolog\Handler\TestHandler::class],
        'errorlog' => ['driver' => 'errorlog'],
    ],
];
