--TEST--
Laravel: a version that the rules do not know is logged once, and its calls block (MySQL)
--SKIPIF--
<?php require __DIR__ . '/skip.php'; ?>
--INI--
opcache.enable_cli=1
opcache.file_update_protection=0
--FILE--
<?php

use App\User;
use Illuminate\Support\Facades\DB;

// Debian's class, with another number.
spl_autoload_register(function (string $class) {
    if ($class === 'Illuminate\Foundation\Application') {
        $folder = getenv('LARAVEL_PATH') === false ? '/usr/share/php' : getenv('LARAVEL_PATH') . '/src';
        eval('?>' . preg_replace("/const VERSION = '[^']*'/", "const VERSION = '99.0.0'", file_get_contents("{$folder}/Illuminate/Foundation/Application.php")));
    }
}, prepend: true);

require __DIR__ . '/runs.php';
install('mysql');

echo preg_replace('/^\[.*?\] /m', '', runApart(function (Closure $run) {
    $events = new ArrayObject();
    $job = fn (int $id) => DB::transaction(fn () => [$events[] = "begin {$id}", wait(), $events[] = User::find($id)->name]);
    app()->call(fn () => [$run(jobsFor([1, 2], $job)), $run(jobsFor([3], $job))]);
    return [...$events];
}, asTasks(...), true, 'mysql')), "\n";
?>
--EXPECT--
fiber_scheduler: the rules for Laravel 10 to 13 do not fit this version, so calls beneath Laravel block: version 99.0.0
["begin 1","main1","begin 2","main2","begin 3","main3"]
