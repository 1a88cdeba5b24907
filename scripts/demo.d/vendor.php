<?php

declare(strict_types=1);

// One of the demo's eight vendors, for PHP's built-in server: made-up exchange rates after 300-500 ms.

$vendor = max(0, (int) getenv('VENDOR'));
usleep(300_000 + (28_000 * $vendor));

$markup = 1 + ((($vendor * 5) % 8) / 1000);
header('Content-Type: application/json');
echo json_encode(array_map(static fn(float $rate): string => sprintf('%.4f', $rate * $markup), [
    'EUR' => 0.92,
    'GBP' => 0.79,
    'CHF' => 0.88,
]));
