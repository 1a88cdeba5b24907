--TEST--
trace() writes its file however the callable ends, and refuses a path that it cannot write
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$path = temporaryFile();
$traced = fn (string $name) => str_contains(json_encode(json_decode(file_get_contents($path), flags: JSON_THROW_ON_ERROR)), $name);

attempt('failure', fn () => Scheduler::trace($path, fn () => $scheduler->spawn(after(0.001, new Failure('boom')), name: 'failing')->await()));
show('traced', $traced('failing'));

$survivor = Scheduler::trace($path, fn () => [$scheduler->spawn(after(INF, null), name: 'survivor'), $scheduler->yield()][0]);
show('a task that outlives it', $traced('survivor'));
$survivor->cancel();

$scheduler->spawn(fn () => Scheduler::trace($path, after(0.001, null)), name: 'tracer')->await();
show('from a task', $traced('tracer'));

Scheduler::trace($path, fn () => Scheduler::simulate(fn () => $scheduler->spawn(after(86_400, null), name: 'simulated')->await()));
show('around simulate()', $traced('simulated'));

section('bad input');
$work = fn () => print "ran\n";
attempt('nested', fn () => Scheduler::trace($path, fn () => Scheduler::trace(temporaryFile(), $work)));
attempt('null byte', fn () => Scheduler::trace("$path\0", $work));
$error = thrownBy(fn () => @Scheduler::trace("$path/trace.json", $work));
showMentions('no such folder', $error->getMessage(), "$path/trace.json");

$allowed = temporaryFile();
$refused = temporaryFile('untouched');
showPhpRun(sprintf(
    'ini_set("open_basedir", %s); try { @Scheduler::trace(%s, fn () => print "ran\n"); } catch (Throwable) { echo "refused\n"; }',
    var_export($allowed, true),
    var_export($refused, true),
));
show('outside open_basedir', file_get_contents($refused));
?>
--EXPECT--
failure: throws Failure(boom)
traced: true
a task that outlives it: true
from a task: true
around simulate(): true
-- bad input
nested: throws Error
null byte: throws ValueError
no such folder: complete
refused
exit status: 0
outside open_basedir: "untouched"
