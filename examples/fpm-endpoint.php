<?php

// A product page for php-fpm that asks three services at once. Only the product is essential: the others fall back.
//
// Request it as ?id=7. Set PRODUCT_URL, REVIEWS_URL and OFFERS_URL in the pool's environment; "/7" is added to each,
// and each answers with JSON. DEADLINE is the budget for all three, in seconds.

declare(strict_types=1);

use Scheduler\Task;

function fetchJson(string $urlVariable, int $id): mixed
{
    $base = getenv($urlVariable);
    if ($base === false) {
        throw new LogicException("{$urlVariable} is not set");
    }

    $curl = curl_init("{$base}/{$id}");
    assert($curl !== false, 'curl_init() fails only without memory');
    curl_setopt_array($curl, [CURLOPT_RETURNTRANSFER => true, CURLOPT_FAILONERROR => true]);
    $body = curl_exec($curl);
    if (!is_string($body)) {
        throw new RuntimeException(curl_error($curl));
    }

    return json_decode($body, true, flags: JSON_THROW_ON_ERROR);
}

/** @param array<string, mixed> $body */
function respond(int $status, array $body): never
{
    http_response_code($status);
    header('Content-Type: application/json');
    echo json_encode($body, JSON_THROW_ON_ERROR), "\n";
    exit();
}

$id = filter_var($_GET['id'] ?? null, FILTER_VALIDATE_INT);
if (!is_int($id)) {
    respond(400, ['error' => 'id must be a number']);
}

$deadline = getenv('DEADLINE');
$parts = (new Scheduler())->settle(
    [
        'product' => static fn(): mixed => fetchJson('PRODUCT_URL', $id),
        'reviews' => static fn(): mixed => fetchJson('REVIEWS_URL', $id),
        'offers' => static fn(): mixed => fetchJson('OFFERS_URL', $id),
    ],
    timeout: is_numeric($deadline) ? (float) $deadline : 0.5,
);

$fallbacks = ['reviews' => [], 'offers' => []];
$errors = array_filter(array_map(static fn(Task $part): ?Throwable => $part->error(), $parts));
foreach ($errors as $name => $error) {
    error_log("{$name} of product {$id}: " . $error::class . ": {$error->getMessage()}");
}

if (array_diff_key($errors, $fallbacks) !== []) {
    respond(502, ['error' => 'the product service is unavailable']);
}

$page = [];
foreach ($parts as $name => $part) {
    $page[$name] = isset($errors[$name]) ? $fallbacks[$name] : $part->await();
}

respond(200, [...$page, 'degraded' => array_keys($errors)]);
