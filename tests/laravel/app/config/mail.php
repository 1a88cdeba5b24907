<?php

declare(strict_types=1);

return [
    'default' => 'smtp',
    'mailers' => ['smtp' => ['transport' => 'smtp', 'host' => '127.0.0.1', 'port' => env('MAIL_PORT')]],
    'from' => ['address' => 'shop@example.test', 'name' => 'Shop'],
];
