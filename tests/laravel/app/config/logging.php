<?php

declare(strict_types=1);

return [
    'default' => 'memory',
    'channels' => [
        'memory' => ['driver' => 'monolog', 'handler' => Monolog\Handler\TestHandler::class],
        'errorlog' => ['driver' => 'errorlog'],
    ],
];
