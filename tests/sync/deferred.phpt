--TEST--
A Deferred settles once, for all its waiters in order
--FILE--
<?php
use Scheduler\Deferred;

require __DIR__ . '/../support/core.php';

$scheduler = reportingScheduler();
$settlers = ['resolve' => fn ($deferred) => $deferred->resolve('value'), 'reject' => fn ($deferred) => $deferred->reject(new Failure('boom'))];
foreach ($settlers as $title => $settle) {
    section($title);
    $deferred = new Deferred();
    $waiters = array_map(fn ($name) => $scheduler->spawn(fn () => attempt($name, $deferred->await(...))), ['first', 'cancelled', 'second']);
    $scheduler->yield();
    attempt('timeout', fn () => $deferred->await(0.001));
    $waiters[1]->cancel();
    $waiters[1]->await();
    show('done before and after', [$deferred->isDone(), $settle($deferred), $deferred->isDone()]);
    show('again', [thrownBy(fn () => $deferred->resolve('other')), thrownBy(fn () => $deferred->reject(new Failure('other')))]);
    $scheduler->run();
    attempt('later', fn () => $deferred->await(0));
}

section('from a callback');
$deferred = new Deferred();
$scheduler->spawn(fn () => new OnDestruct($deferred->resolve(...)));
show('default value', $deferred->await());

$deferred = new Deferred();
attempt('not a Throwable', fn () => $deferred->reject('boom'));
$deferred->resolve(new Failure('a value'));
attempt('an exception as the value', $deferred->await(...));
?>
--EXPECT--
-- resolve
timeout: throws TimeoutException
cancelled: throws CancelledError
done before and after: [false, null, true]
again: [Error, Error]
first: "value"
second: "value"
later: "value"
-- reject
timeout: throws TimeoutException
cancelled: throws CancelledError
done before and after: [false, null, true]
again: [Error, Error]
first: throws Failure(boom)
second: throws Failure(boom)
later: throws Failure(boom)
-- from a callback
default value: null
not a Throwable: throws TypeError
an exception as the value: Failure(a value)
