--TEST--
Of the tasks that select on one multi handle, one watches its sockets for all
--EXTENSIONS--
curl
openssl
sockets
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$server = new LoopbackServer();
$scheduler = new Scheduler();
$multi = curl_multi_init();
$selects = [];

$fetch = function (string $token, ServerLatch $latch, float $timeout = 3600) use ($server, $multi, &$selects): string {
    curl_multi_add_handle($multi, $handle = curlHandle($server->url($latch->path($token))));
    try {
        while (curl_multi_exec($multi, $running) === CURLM_OK && curl_multi_getcontent($handle) !== $token) {
            $selects[$token][] = curl_multi_select($multi, $timeout);
        }

        return curl_multi_getcontent($handle);
    } finally {
        curl_multi_remove_handle($multi, $handle);
    }
};
/** @return array{array<string, Scheduler\Task>, array<string, ServerLatch>} */
$start = function (array $timeouts) use ($scheduler, $server, $fetch): array {
    foreach ($timeouts as $token => $timeout) {
        $latch = $latches[$token] = new ServerLatch($server);
        runUntilHeld($scheduler, $latch, $tasks[$token] = $scheduler->spawn(fn () => $fetch($token, $latch, $timeout)));
    }

    return [$tasks, $latches];
};

section('each gets its own reply, in any order');
[$tasks, $latches] = $start(['a' => 3600, 'b' => 3600, 'c' => 3600, 'd' => 3600]);
runUntil($scheduler, 'one task watches the sockets', fn () => preg_match_all('/descriptor \d/', Scheduler::dump()) === 1);
foreach (['c', 'a', 'd', 'b'] as $token) {
    $latches[$token]->open();
    echo resultOf($tasks[$token]), "\n";
}

section('a reply ends the selects of all');
// One may happen to be timing out, so this has several tries.
for ($try = 0, $haveAllHeard = false; $try < 5 && !$haveAllHeard; $try++) {
    [$tasks, $latches] = $start(['a' => 3600, 'b' => 3600, 'c' => 3600]);
    $selects = [];
    $latches['b']->open();
    resultOf($tasks['b']);
    letTasksPark($scheduler);
    $haveAllHeard = count(array_filter($selects, fn (array $results) => max($results) > 0)) === 3;
    array_map(fn ($latch) => $latch->open(), $latches);
    array_map(resultOf(...), $tasks);
}
show('all heard', $haveAllHeard);

section('another takes over from one that is cancelled');
[$tasks, $latches] = $start(['a' => 3600, 'b' => 3600, 'c' => 3600]);
foreach (['a', 'b'] as $token) {
    $tasks[$token]->cancel();
    echo resultOf($tasks[$token]), "\n";
}
$latches['c']->open();
echo resultOf($tasks['c']), "\n";

section('each keeps its own timeout');
foreach ([['a' => 3600, 'b' => 0.002], ['b' => 0.002, 'a' => 3600]] as $timeouts) {
    [$tasks, $latches] = $start($timeouts);
    $selects = ['a' => [], 'b' => []];
    runUntil($scheduler, 'the short one times out often, and alone', function () use (&$selects): bool {
        return count($selects['b']) > count($selects['a']) + 20;
    });
    array_map(fn ($latch) => $latch->open(), $latches);
    echo resultOf($tasks['a']), ' ', resultOf($tasks['b']), "\n";
}

section('a call that cannot park watches for itself');
[$tasks, $latches] = $start(['a' => 3600, 'b' => 3600]);
$open = new ServerLatch($server);
$open->open();
show('atomic', inTask(fn () => Scheduler\Isolation::atomic(fn () => $fetch('alone', $open))));
array_map(fn ($latch) => $latch->open(), $latches);
echo resultOf($tasks['a']), ' ', resultOf($tasks['b']), "\n";
?>
--EXPECT--
-- each gets its own reply, in any order
"c"
"a"
"d"
"b"
-- a reply ends the selects of all
all heard: true
-- another takes over from one that is cancelled
throws CancelledError
throws CancelledError
"c"
-- each keeps its own timeout
"a" "b"
"a" "b"
-- a call that cannot park watches for itself
atomic: "alone"
"a" "b"
