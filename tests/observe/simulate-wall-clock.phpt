--TEST--
With wallClock, PHP's date and time functions follow the virtual clock, and only in the simulation's tasks
--INI--
date.timezone=UTC
--FILE--
<?php
require __DIR__ . '/../support/core.php';

final class Moment extends DateTimeImmutable {}

$clocks = [
    'time' => time(...),
    'microtime' => fn () => microtime(true),
    'microtime as text' => fn () => array_sum(explode(' ', microtime())),
    'hrtime' => fn () => hrtime(true) / 1e9,
    'hrtime as a pair' => fn () => hrtime()[0],
    'gettimeofday' => fn () => gettimeofday()['sec'],
    'date' => fn () => date('U'),
    'gmdate' => fn () => gmdate('U'),
    'idate' => fn () => idate('U'),
    'getdate' => fn () => getdate()[0],
    'strtotime' => fn () => strtotime('+1 hour'),
    'mktime' => fn () => mktime(idate('H')),
    'DateTime' => fn () => (new DateTime())->format('U.u'),
    'a subclass' => fn () => (new Moment('now'))->format('U.u'),
    'date_create' => fn () => date_create_immutable()->getTimestamp(),
    'createFromFormat' => fn () => DateTime::createFromFormat('Y', date('Y'))->getTimestamp(),
];
$read = fn () => array_map(fn ($clock) => (float) $clock(), $clocks);
$aDay = function () use ($read) {
    $before = $read();
    sleep(86400);
    return array_combine(array_keys($before), array_map(fn ($now, $then) => round($now - $then, 6), $read(), $before));
};
show('off by more than nothing', array_diff(Scheduler::simulate($aDay, wallClock: true), [86400]));
show('without it, they stay real', max(Scheduler::simulate($aDay)) < 3600);

$real = time();
$outside = (new Scheduler())->spawn(function () use (&$go, $real) {
    $go = new Scheduler\Deferred();
    $go->await();
    return time() - $real < 3600;
});
Scheduler::simulate(function () use (&$go, $real) {
    show('starts now', time() >= $real && time() - $real < 3600);
    [$start, $nanos] = [microtime(true), hrtime(true)];
    show('in children', Scheduler::current()->all([
        fn () => [usleep(250_000), microtime(true) - $start][1],
        fn () => [usleep(1_500_000), hrtime(true) - $nanos][1],
    ]));
    show('uniqid() ends', uniqid() !== uniqid());
    for ($end = microtime(true) + 0.01; microtime(true) < $end;);
    echo "a spin ends\n";
    sleep(86400);
    $go->resolve();
    sleep(1);
}, strict: true, wallClock: true);
show('a task from outside has the real time', $outside->await());
attempt('a failure', fn () => Scheduler::simulate(after(86400, new Failure('late')), wallClock: true));
show('real afterwards', time() - $real < 3600);
?>
--EXPECT--
off by more than nothing: []
without it, they stay real: true
starts now: true
in children: [0.25, 1500000000]
uniqid() ends: true
a spin ends
a task from outside has the real time: true
a failure: throws Failure(late)
real afterwards: true
