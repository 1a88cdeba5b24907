--TEST--
What a task sets is its own and its children's, and holds for all if it is still set when the task returns
--INI--
date.timezone=UTC
error_reporting=E_ALL
--FILE--
<?php
require __DIR__ . '/settings.inc';

$scheduler = new Scheduler();
$set = date_default_timezone_set(...);
$case = function (string $label, Closure $body) use ($set) {
    echo $label, ': ', outcome($body), ', then ', zone(), "\n";
    $set('UTC');
};
$watcher = fn () => [zone(), pause(4), zone()];

$case('left set', fn () => $scheduler->all([fn () => [$set('Asia/Tokyo'), pause(2)][0], $watcher]));
$case('a restore undoes nothing', fn () => $scheduler->all([
    fn () => [$set('Europe/Paris'), pause(3), zone(), $set('UTC')][2],
    fn () => $set('Asia/Tokyo'),
]));
$case('set to what it was', fn () => $scheduler->all([fn () => [$set('UTC'), pause(3), zone()][2], fn () => $set('Asia/Tokyo')]));
$case('a refused value', fn () => $scheduler->all([fn () => [@$set('Nowhere'), pause(3), zone()][2], fn () => $set('Asia/Tokyo')]));
$case('throws', fn () => $scheduler->all([fn () => [$set('Asia/Tokyo'), pause(), throw new Failure('x')]]));
$case('is cancelled', fn () => $scheduler->any([fn () => [$set('Asia/Tokyo'), sleep(3600)], fn () => 1]));
$case('set outside tasks later', function () use ($scheduler, $set, $watcher) {
    $tasks = [$scheduler->spawn($watcher), $scheduler->spawn(fn () => [$set('Europe/Paris'), pause(4), zone(), $set('UTC')][2])];
    $scheduler->yield();
    $set('Asia/Tokyo');
    return [$tasks[0]->await(), $tasks[1]->await()];
});

section('children');
$inTokyo = fn (Closure $body) => fn () => $scheduler->spawn(function () use ($set, $body) {
    $set('Asia/Tokyo');
    try { return $body(); } finally { $set('UTC'); }
})->await();
$case('a detached one keeps its copy', fn () => $inTokyo(fn () => $scheduler->spawn($watcher))()->await());
$case('a background one gets none', $inTokyo(fn () => (new Scheduler(background: true))->spawn($watcher)->await()));
$case('a parent restores what a child left', $inTokyo(fn () => [$scheduler->all([fn () => $set('Europe/Paris'), $watcher]), zone()]));
$case("a user's Fiber is part of its task", $inTokyo(function () use ($watcher) {
    ($fiber = new Fiber($watcher))->start();
    return $fiber->getReturn();
}));
$case('an error handler has them', fn () => $scheduler->spawn(fn () => [$set('Asia/Tokyo'), throw new Failure()], fn () => print zone() . "\n") && !$scheduler->run());

section('stand-ins');
$case('hand back', fn () => $scheduler->timeout(60, fn () => $set('Asia/Tokyo')));
$case('also with an exception', fn () => $scheduler->shield(fn () => [$set('Asia/Tokyo'), throw new Failure('x')]));
$case('not after a deadline', fn () => $scheduler->timeout(0.001, fn () => [$set('Asia/Tokyo'), sleep(3600)]));
$case('do not disturb others', function () use ($scheduler, $set, $watcher) {
    $other = $scheduler->spawn($watcher);
    return $scheduler->timeout(60, fn () => [$set('Asia/Tokyo'), $other->await(), $set('UTC')][1]);
});

section('included files');
$sets = temporaryFile('<?php date_default_timezone_set("Asia/Tokyo");');
$calls = temporaryFile('<?php (fn () => date_default_timezone_set("Asia/Tokyo"))(); pause();');
$restores = temporaryFile('<?php $old = zone(); date_default_timezone_set("Asia/Tokyo"); pause(6); date_default_timezone_set($old);');
$case('holds while the task lives', fn () => $scheduler->any([fn () => [require $sets, sleep(3600)], $watcher]));
$case('through a function', fn () => $scheduler->any([fn () => [require $calls, sleep(3600)], $watcher]));
$case('holds if the task throws', fn () => $scheduler->all([fn () => [require $sets, throw new Failure('x')]]));
$case('a template that restores it', fn () => $scheduler->all([fn () => require $restores, $watcher]));
$case('the same, cancelled', fn () => $scheduler->any([fn () => require $restores, fn () => 1]));
$cut = temporaryFile('<?php date_default_timezone_set("Asia/Tokyo"); sleep(3600);');
$case('cut short, with a setter in the clean-up', function () use ($scheduler, $cut) {
    $scheduler->spawn(function () use ($cut) { try { require $cut; } finally { umask(umask()); } });
    $scheduler->yield();
    return logOf(Scheduler::reset(...)) !== '';
});
$case('cancelled just after it', fn () => $scheduler->spawn(fn () => [require $sets, Scheduler\Task::current()->cancel(), sleep(3600)])->await());

section('error_reporting');
show('reaches children alone', $scheduler->all([
    fn () => [error_reporting(E_ERROR), pause(), $scheduler->all([error_reporting(...)]), ini_get('error_reporting')][2] === [E_ERROR],
    fn () => [error_reporting(), (int) ini_get('error_reporting')] === [E_ALL, E_ALL],
]));
show('and ends with the task', [error_reporting(), (int) ini_get('error_reporting')] === [E_ALL, E_ALL]);
?>
--EXPECT--
left set: [true, ["UTC", null, "Asia/Tokyo"]], then Asia/Tokyo
a restore undoes nothing: ["Europe/Paris", true], then Asia/Tokyo
set to what it was: ["UTC", true], then Asia/Tokyo
a refused value: ["Asia/Tokyo", true], then Asia/Tokyo
throws: throws Failure(x), then UTC
is cancelled: 1, then UTC
set outside tasks later: [["UTC", null, "Asia/Tokyo"], "Europe/Paris"], then Asia/Tokyo
-- children
a detached one keeps its copy: ["Asia/Tokyo", null, "Asia/Tokyo"], then UTC
a background one gets none: ["UTC", null, "UTC"], then UTC
a parent restores what a child left: [[true, ["Asia/Tokyo", null, "Asia/Tokyo"]], "Europe/Paris"], then UTC
a user's Fiber is part of its task: ["Asia/Tokyo", null, "Asia/Tokyo"], then UTC
an error handler has them: Asia/Tokyo
true, then UTC
-- stand-ins
hand back: true, then Asia/Tokyo
also with an exception: throws Failure(x), then Asia/Tokyo
not after a deadline: throws TimeoutException, then UTC
do not disturb others: ["UTC", null, "UTC"], then UTC
-- included files
holds while the task lives: ["Asia/Tokyo", null, "Asia/Tokyo"], then Asia/Tokyo
through a function: ["UTC", null, "Asia/Tokyo"], then Asia/Tokyo
holds if the task throws: throws Failure(x), then Asia/Tokyo
a template that restores it: [1, ["UTC", null, "UTC"]], then UTC
the same, cancelled: 1, then UTC
cut short, with a setter in the clean-up: true, then UTC
cancelled just after it: throws CancelledError, then Asia/Tokyo
-- error_reporting
reaches children alone: [true, true]
and ends with the task: true
