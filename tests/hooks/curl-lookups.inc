<?php
require __DIR__ . '/support/hooks.php';
require __DIR__ . '/support/NameServer.php';

// The name server is a task of this process, so nothing here ends if the loop is held until a lookup is over.
$server = new LoopbackServer();
$names = new NameServer();
$scheduler = new Scheduler();
$serving = $scheduler->spawn(fn () => $names->serve($scheduler));
$handle = fn () => curlHandle('http://' . strtr(uniqueName(), '_', '-') . ".test:{$server->port()}/echo/x");
$inMulti = fn (Closure $cleanUp) => function () use ($handle, $cleanUp) {
    curl_multi_add_handle($multi = curl_multi_init(), $easy = $handle());
    try {
        runMulti($multi);
    } finally {
        $cleanUp($multi, $easy);
    }
};

foreach ([
    'curl_exec' => fn () => curl_exec($handle()),
    'a multi handle is dropped' => $inMulti(fn () => null),
    'curl_multi_remove_handle' => $inMulti(curl_multi_remove_handle(...)),
    'curl_multi_close' => $inMulti(fn ($multi) => curl_multi_close($multi)),
] as $name => $transfer) {
    $names->close();
    $tasks = [$scheduler->spawn($transfer), $scheduler->spawn(fn () => curl_exec($handle()))];
    runUntilHeld($scheduler, $names, ...$tasks);
    $tasks[0]->cancel();
    echo "{$name}: ", resultOf($tasks[0]);
    // The error's trace holds the handles.
    unset($tasks[0]);
    gc_collect_cycles();
    $names->open();
    echo ', ', resultOf($tasks[1]), "\n";
}
$serving->cancel();
resultOf($serving);
