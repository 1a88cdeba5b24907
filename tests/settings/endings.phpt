--TEST--
Shutdown code has the settings of the task that ended the request, and a forked child those of the task that forked
--EXTENSIONS--
pcntl
--FILE--
<?php
require __DIR__ . '/settings.inc';

$script = fn (string $ending, string $main = '$scheduler->run();') => showPhpRun('
    ini_set("display_errors", "0");
    ini_set("log_errors", "0");
    ini_set("error_log", "/dev/null");
    date_default_timezone_set("UTC");
    $show = fn ($who) => print "$who: " . date_default_timezone_get() . " " . ini_get("precision") . "\n";
    ini_set("precision", "14");
    register_shutdown_function($show, "shutdown");
    $last = new OnDestruct(fn () => $show("destructor"));
    $scheduler = new Scheduler();
    $scheduler->spawn(function () use ($show) {
        date_default_timezone_set("Europe/Paris");
        ini_set("precision", "3");
        try { sleep(3600); } finally { $show("parked"); ini_set("precision", "4"); }
    });
    $scheduler->spawn(function () use ($show, $scheduler) {
        date_default_timezone_set("Asia/Tokyo");
        $scheduler->yield();
        ' . $ending . '
    });
    ' . $main);

section('the script ends');
$script('sleep(3600);', 'letTasksPark($scheduler);');
section('reset');
$script('sleep(3600);', 'letTasksPark($scheduler); Scheduler::reset(); $show("main");');
section('exit');
$script('exit(3);');
section('a fatal error');
$script('ini_set("memory_limit", "8M"); str_repeat("x", 1 << 24);');
section('fork');
$script('if ($child = pcntl_fork()) { pcntl_waitpid($child, $status); exit; } $show("child"); exit;');
?>
--EXPECT--
-- the script ends
shutdown: UTC 14
parked: Europe/Paris 3
destructor: UTC 14
exit status: 0
-- reset
parked: Europe/Paris 3
main: UTC 14
shutdown: UTC 14
destructor: UTC 14
exit status: 0
-- exit
shutdown: Asia/Tokyo 14
parked: Europe/Paris 3
destructor: Asia/Tokyo 14
exit status: 3
-- a fatal error
shutdown: Asia/Tokyo 14
exit status: 255
-- fork
child: Asia/Tokyo 14
shutdown: Asia/Tokyo 14
destructor: Asia/Tokyo 14
shutdown: Asia/Tokyo 14
parked: Europe/Paris 3
destructor: Asia/Tokyo 14
exit status: 0
