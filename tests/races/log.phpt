--TEST--
Races that nobody fetched are logged at the end of the request, unless they are ignored
--INI--
fiber_scheduler.races=1
fiber_scheduler.races_ignore="Stats::*, *Count"
log_errors=1
error_log=
--FILE--
<?php
require __DIR__ . '/races.inc';

final class Stats { public static $hits; }
final class App { public static $queryCount, $meant, $fetched, $unfetched; }

$race = fn (string $class, string $name) => function ($me) use ($class, $name) { $class::$$name = $me; usleep(1); return $class::$$name; };
check('by the setting', $race('Stats', 'hits'));
check('by its second name', $race('App', 'queryCount'));
Scheduler\Isolation::ignoreRaces('A*::$m*t', 'App::$fetch', '\App');
check('by the method', $race('App', 'meant'));
check('fetched', $race('App', 'fetched'));

$scheduler = new Scheduler();
$scheduler->spawn(fn () => $race('App', 'unfetched')(1), name: "line\nbreak");
$scheduler->spawn(fn () => $race('App', 'unfetched')(2), name: 'other');
$scheduler->run();
echo "end\n";
?>
--EXPECTF--
by the setting: quiet
by its second name: quiet
by the method: quiet
fetched: App::$fetched
end
fiber_scheduler: race on App::$unfetched
  task "line\nbreak" wrote it at %slog.php:7
  and waited in usleep() at %slog.php:7
  task "other" wrote it at %slog.php:7
  task "line\nbreak" read it at %slog.php:7
  to isolate it: \Scheduler\Isolation::properties(\App::class, 'unfetched');
