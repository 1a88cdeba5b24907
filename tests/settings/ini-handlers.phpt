--TEST--
Switching an ini value raises nothing again, and those that govern the whole request stay shared
--INI--
error_reporting=E_ALL
precision=14
--FILE--
<?php
require __DIR__ . '/settings.inc';

$scheduler = new Scheduler();
$own = fn (string $name, string $value) => $scheduler->any([
    fn () => [ini_set($name, $value), pause(2), throw new Failure(ini_get($name))],
    fn () => [pause(), ini_get($name), pause(4)][1],
]);

$raised = 0;
set_error_handler(function () use (&$raised) { $raised++; });
show('a deprecated one', $own('auto_detect_line_endings', '1'));
show('is reported once', [$raised, error_get_last()]);
restore_error_handler();

ini_set('precision', '10');
show('ini_restore', $scheduler->all([
    fn () => [ini_restore('precision'), pause(2), (string) M_PI, ini_set('precision', '10')][2],
    fn () => [pause(), (string) M_PI][1],
]));
ini_restore('precision');
show('still restores', ini_get('precision'));
show('a name that is an object', $scheduler->all([
    fn () => [ini_set(new SlowLabel('precision'), '3'), pause(3), (string) M_PI, ini_set('precision', '14')][2],
    fn () => [pause(2), (string) M_PI][1],
]));
show('refusals', $scheduler->all([fn () => [ini_set('no.such', '1'), ini_set('extension_dir', '/'), ini_set('precision', '-9')]]));
attempt('bad arguments', fn () => $scheduler->all([fn () => ini_set([], '1')]));
attempt('too few', fn () => $scheduler->all([fn () => setlocale(LC_ALL)]));

section('shared');
show('memory_limit', $own('memory_limit', '1G'));
show('max_execution_time', $own('max_execution_time', '500'));

section('open_basedir');
ini_set('error_log', '/dev/null');
chdir('/');
show('does not keep others from their values', $scheduler->all([
    fn () => [chdir(__DIR__), ini_set('error_log', __DIR__ . '/log'), ini_set('open_basedir', dirname(__DIR__)), pause(2), getcwd() === __DIR__][4],
    fn () => [getcwd(), ini_get('error_log'), ini_get('open_basedir') === dirname(__DIR__)],
]));
?>
--EXPECT--
a deprecated one: "0"
is reported once: [1, null]
ini_restore: ["3.1415926535898", "3.141592654"]
still restores: "14"
a name that is an object: ["3.14", "3.1415926535898"]
refusals: [[false, false, false]]
bad arguments: throws TypeError
too few: throws ArgumentCountError
-- shared
memory_limit: "1G"
max_execution_time: "500"
-- open_basedir
does not keep others from their values: [true, ["/", "/dev/null", true]]
