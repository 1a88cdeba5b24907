--TEST--
examples/fpm-endpoint.php asks its services at once, and falls back for those that fail or stall
--EXTENSIONS--
curl
--SKIPIF--
<?php require __DIR__ . '/../support/skip.php'; skipWithoutFpm();
--FILE--
<?php
require __DIR__ . '/../support/core.php';
require __DIR__ . '/../support/Fpm.php';
require __DIR__ . '/../support/LoopbackServer.php';

$server = new LoopbackServer();

function request(array $paths, float $deadline = 60, string $id = '7'): void
{
    global $server;
    foreach (array_combine(['PRODUCT_URL', 'REVIEWS_URL', 'OFFERS_URL'], $paths) as $variable => $path) {
        putenv("{$variable}={$server->url($path)}");
    }
    putenv("DEADLINE={$deadline}");
    $fpm = new Fpm(settings: ['error_log' => $log = temporaryFile()]);
    $response = $fpm->send(realpath(__DIR__ . '/../../examples/fpm-endpoint.php'), ['id' => $id]);
    echo preg_match('/^Status: (\d+)/m', $response->headers(), $status) ? $status[1] : 200, ' ', $response->body();
    echo preg_replace('/^\[.*?\] (.*?: [\w\\\\]+).*/m', 'logged $1', file_get_contents($log));
}

section('all answer, but only once all have been asked');
request(['/barrier/page/3/1', '/barrier/page/3/2', '/barrier/page/3/3']);

section('one fails and one stalls');
request(['/echo/1', '/status/500', '/stall/offers/3'], deadline: getenv('TEST_VALGRIND') ? 20 : 1.5);

section('the essential one sends nonsense');
request(['/echo/nonsense', '/echo/2', '/echo/3']);

section('bad input');
request(['/echo/1', '/echo/2', '/echo/3'], id: 'seven');
--EXPECT--
-- all answer, but only once all have been asked
200 {"product":1,"reviews":2,"offers":3,"degraded":[]}
-- one fails and one stalls
200 {"product":1,"reviews":[],"offers":[],"degraded":["reviews","offers"]}
logged reviews of product 7: RuntimeException
logged offers of product 7: Scheduler\TimeoutException
-- the essential one sends nonsense
502 {"error":"the product service is unavailable"}
logged product of product 7: JsonException
-- bad input
400 {"error":"id must be a number"}
