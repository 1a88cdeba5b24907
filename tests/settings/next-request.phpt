--TEST--
No task's setting reaches the next request, however this one ends
--SKIPIF--
<?php require __DIR__ . '/../support/skip.php'; skipWithoutFpm();
--FILE--
<?php
require __DIR__ . '/../support/core.php';
require __DIR__ . '/../support/Fpm.php';

$fpm = new Fpm();
$load = 'require "' . __DIR__ . '/settings.inc";';
$probe = $fpm->script($load . '
    $read = fn () => array_map(fn ($setting) => [$setting[0](), $setting[2]()], settings());
    echo json_encode([getmypid(), $read(), (new Scheduler())->all([$read]), count(array_filter(glob("/proc/self/fd/*"), is_dir(...)))], JSON_INVALID_UTF8_SUBSTITUTE);');
$clean = $fpm->get($probe);
show('the probe works', count(json_decode($clean)[1]->umask));

$endings = ['returns' => '', 'parked' => 'sleep(3600);', 'exit' => 'exit;', 'fatal' => 'ini_set("memory_limit", "8M"); str_repeat("x", 1 << 24);'];
foreach ($endings as $name => $ending) {
    $fpm->get($fpm->script($load . '
        $scheduler = new Scheduler();
        $setAll = fn ($which) => array_map(fn ($setting) => $setting[1]($setting[3][$which]), settings());
        $scheduler->spawn(fn () => [$setAll(0), sleep(3600)]);
        $scheduler->spawn(function () use ($setAll) { $setAll(1); pause(); ' . $ending . ' });
        letTasksPark($scheduler);'));
    $next = $fpm->get($probe);
    show($name, $next === $clean ?: "$next\nnot $clean");
}
show('deaths', $fpm->workerDeaths());
?>
--EXPECT--
the probe works: 2
returns: true
parked: true
exit: true
fatal: true
deaths: []
