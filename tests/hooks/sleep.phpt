--TEST--
Every sleep function parks only its task
--EXTENSIONS--
pcntl
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$sleeps = [
    'sleep' => fn (float $seconds) => sleep((int) ceil($seconds)),
    'usleep' => fn (float $seconds) => usleep((int) ($seconds * 1e6)),
    'time_nanosleep' => fn (float $seconds) => time_nanosleep((int) $seconds, (int) (fmod($seconds, 1) * 1e9)),
    'time_sleep_until' => fn (float $seconds) => time_sleep_until(microtime(true) + $seconds),
];
showEndings(array_map(fn (Closure $sleep) => new BlockingCall(
    fn () => new LocalLatch(),
    function ($client, LocalLatch $latch) use ($sleep) {
        $latch->hold(fn () => null);
        $sleep(3600);
    },
), $sleeps));

$scheduler = new Scheduler();
$long = array_map(fn (Closure $sleep) => $scheduler->spawn(fn () => $sleep(3600)), $sleeps);
show('results, and whether the time had passed', $scheduler->all(array_map(fn (Closure $sleep) => function () use ($sleep) {
    $start = hrtime(true);

    return [$sleep(0.25), hrtime(true) - $start >= 249_000_000];
}, $sleeps)));

foreach ($sleeps as $name => $sleep) {
    $long[$name]->cancel();
    echo "{$name}: ", resultOf($long[$name]), ', ', outcome(fn () => $scheduler->timeout(0.01, fn () => $sleep(3600))), "\n";
}

section('bad arguments');
attempt('sleep', fn () => inTask(fn () => sleep(-1)));
attempt('usleep', fn () => inTask(fn () => usleep(-1)));
attempt('time_nanosleep', fn () => inTask(fn () => time_nanosleep(0, 2_000_000_000)));
showParity(['a time in the past' => fn () => time_sleep_until(1.0), 'zero' => fn () => [sleep(0), usleep(0), time_nanosleep(0, 0)]]);
?>
--EXPECT--
endings: [exit()] [fatal error] [uncaught exception] [exit() outside tasks]
results, and whether the time had passed: {sleep: [0, true], usleep: [null, true], time_nanosleep: [true, true], time_sleep_until: [true, true]}
sleep: throws CancelledError, throws TimeoutException
usleep: throws CancelledError, throws TimeoutException
time_nanosleep: throws CancelledError, throws TimeoutException
time_sleep_until: throws CancelledError, throws TimeoutException
-- bad arguments
sleep: throws ValueError
usleep: throws ValueError
time_nanosleep: throws ValueError
same as in plain PHP: 2 of 2
