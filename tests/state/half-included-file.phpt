--TEST--
require_once waits for a file that another task is in the middle of, unless that could never end
--FILE--
<?php
require __DIR__ . '/../support/serial.php';

function script(string $code): string { return temporaryFile("<?php {$code}"); }
$scheduler = new Scheduler();

section('waits');
$path = script('echo "begins\n"; pause(5); echo "ends\n";');
$scheduler->all(array_fill(0, 3, function () use ($path) { require_once $path; echo "goes on\n"; }));

section('an earlier child waits too, and so for the main script');
$path = script('pause(5); echo "ends\n";');
$scheduler->all([function () use ($scheduler, $path) {
    $child = $scheduler->spawn(function () use ($path) { include_once $path; echo "goes on\n"; });
    require $path;
    $child->await();
}]);
$path = script('letTasksPark($scheduler); echo "ends\n";');
$scheduler->spawn(function () use ($path) { require_once $path; echo "goes on\n"; });
require_once $path;
$scheduler->run();

section('tasks that the file spawns do not');
$path = script('
    $done = false;
    Scheduler::current()->spawn(function () use (&$done) { require_once __FILE__; $done = true; });
    while (!$done) { pause(); }
    echo "ends\n";
');
$scheduler->all([fn () => require_once $path]);

// A timer keeps the loop from finding these as deadlocks.
$timer = $scheduler->spawn(fn () => $scheduler->sleep(3600));

section('two files that need each other');
[$a, $b] = [script('pause(); require_once $b; echo "a\n";'), script('pause(); require_once $a; echo "b\n";')];
$scheduler->all([function () use ($a, $b) { require_once $a; }, function () use ($a, $b) { require_once $b; }]);

section('a file and an autoloader that need each other');
$path = script('pause(2); new Second(); echo "file ends\n";');
spl_autoload_register(function (string $class) use ($path) { require_once $path; eval("class {$class} {}"); });
$scheduler->all([fn () => require_once $path, fn () => new First()]);

section('cancelled, and named in a dump');
$path = script('Scheduler::current()->sleep(INF);');
[$first, $second] = [$scheduler->spawn(fn () => require_once $path, name: 'first'), $scheduler->spawn(fn () => require_once $path)];
letTasksPark($scheduler);
showMentions('dump', $scheduler->dump(), 'an include, an initializer or a call to end in task "first"');
$second->cancel();
attempt('second', $second->await(...));
$first->cancel();
$timer->cancel();
$scheduler->run();

section('a file that waits for the task that needs it');
$deferred = new Scheduler\Deferred();
$path = script('$deferred->await(); echo "ends\n";');
$scheduler->all([
    function () use ($path, $deferred) { require_once $path; },
    function () use ($path, $deferred) { require_once $path; $deferred->resolve(); },
]);

section('through a wrapper');
class Remote
{
    public $context;
    private $text = '<?php pause(2); echo "ends\n";';
    public function stream_open() { pause(); return true; }
    public function stream_read() { pause(); [$text, $this->text] = [$this->text, '']; return $text; }
    public function stream_eof() { return $this->text === ''; }
    public function stream_stat() { return []; }
    public function stream_set_option() { return false; }
}
stream_wrapper_register('remote', Remote::class);
$scheduler->all(array_fill(0, 2, function () { require_once 'remote://file'; echo "goes on\n"; }));
?>
--EXPECT--
-- waits
begins
ends
goes on
goes on
goes on
-- an earlier child waits too, and so for the main script
ends
goes on
ends
goes on
-- tasks that the file spawns do not
ends
-- two files that need each other
b
a
-- a file and an autoloader that need each other
file ends
-- cancelled, and named in a dump
dump: complete
second: throws CancelledError
-- a file that waits for the task that needs it
ends
-- through a wrapper
ends
goes on
goes on
