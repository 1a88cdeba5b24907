--TEST--
Laravel: the package's driver for the Concurrency facade (MySQL)
--SKIPIF--
<?php require __DIR__ . '/skip.php'; skipBeforeLaravel(11); ?>
--INI--
opcache.enable_cli=1
opcache.file_update_protection=0
--FILE--
<?php

use App\{Note, User};
use Illuminate\Support\Defer\DeferredCallbackCollection;
use Illuminate\Support\Facades\Concurrency;

require __DIR__ . '/runs.php';
install('mysql');

withPackage('keys, in this process, at once', function () {
    $job = fn (int $id) => fn () => [meet(), User::find($id)->name, getmypid()];
    $results = Concurrency::run(['a' => $job(1), 'b' => $job(2)]);
    return [array_map(fn (array $result) => [$result[1], $result[2] === getmypid()], $results), Concurrency::run(fn () => 1)];
});

withPackage('a failure lets the others finish', fn () => [
    caught(fn () => Concurrency::run([fn () => throw new DomainException('no'), fn () => [wait(), Note::create(['text' => 'a'])]]))(),
    Note::count(),
]);

withPackage('a timeout', fn () => strtok(caught(fn () => Concurrency::run([fn () => sleep(30)], Carbon\CarbonInterval::milliseconds(20)))(), ':'));

withPackage('defer', function () {
    Concurrency::defer(jobsFor(['a', 'b'], fn (string $text) => [meet(), Note::create(['text' => $text])]));
    $before = Note::count();
    app(DeferredCallbackCollection::class)->invoke();
    return [$before, Note::count()];
});

putenv('CONCURRENCY_DRIVER=process');
withPackage('a driver that was chosen stays', fn () => [class_basename(Concurrency::driver()), class_basename(Concurrency::driver('scheduler'))]);
?>
--EXPECT--
keys, in this process, at once: [{"a":["main1",true],"b":["main2",true]},[1]]
a failure lets the others finish: ["DomainException: no",1]
a timeout: "TimeoutException"
defer: [0,2]
a driver that was chosen stays: ["ProcessDriver","ConcurrencyDriver"]
