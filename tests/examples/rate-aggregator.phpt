--TEST--
The rate aggregator asks all vendors at once and falls back to cached rates
--EXTENSIONS--
openssl
--FILE--
<?php
require __DIR__ . '/../support/core.php';

require __DIR__ . '/../support/LoopbackServer.php';

$server = new LoopbackServer();
$cache = temporaryFile();
$aggregate = function (float $deadline, array $paths) use ($server, $cache) {
    putenv("DEADLINE=$deadline");
    $vendors = array_map(fn ($name) => "$name={$server->url($paths[$name])}", array_keys($paths));
    [$process, $output] = startPhp([__DIR__ . '/../../examples/rate-aggregator.php', $cache, ...$vendors]);
    echo stream_get_contents($output);
    show('exit status', proc_close($process));
};

section('no vendor answers until all three have been asked');
$aggregate(60, ['bank' => '/barrier/all/3/1.25', 'broker' => '/barrier/all/3/1.5', 'exchange' => '/barrier/all/3/2']);
section('some fail');
$aggregate(60, ['bank' => '/echo/1.3', 'broker' => '/status/500', 'exchange' => '/echo/closed', 'newcomer' => '/close']);
section('one stalls');
$aggregate(0.05, ['bank' => '/stall/bank/9']);
section('nothing to fall back on');
$aggregate(60, ['newcomer' => '/status/503']);
?>
--EXPECT--
-- no vendor answers until all three have been asked
bank       1.2500  live
broker     1.5000  live
exchange   2.0000  live
exit status: 0
-- some fail
bank       1.3000  live
broker     1.5000  cached (request failed)
exchange   2.0000  cached (not a number)
newcomer   none    (request failed)
exit status: 0
-- one stalls
bank       1.3000  cached (too slow)
exit status: 0
-- nothing to fall back on
newcomer   none    (request failed)
exit status: 1
