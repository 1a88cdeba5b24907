--TEST--
A user wrapper is waited on through its stream_cast(), and one without that harms no other task
--FILE--
<?php
require __DIR__ . '/../support/core.php';

class Opaque
{
    public static $inner;
    public $context;
    public function stream_open() { return true; }
    public function stream_read($length) { return fread(self::$inner, $length); }
    public function stream_eof() { return false; }
}
class Castable extends Opaque { public function stream_cast() { return self::$inner; } }
class Throwing extends Opaque { public function stream_cast() { throw new Failure('from stream_cast'); } }

$scheduler = new Scheduler();
foreach ([Opaque::class, Castable::class, Throwing::class] as $class) {
    stream_wrapper_register($class, $class);
}
$open = fn (string $class) => fopen("$class://", 'r');
[Opaque::$inner, $far] = socketPair();

$stream = $open(Castable::class);
show('quiet', $scheduler->waitReadable($stream, 0.001));
$scheduler->spawn(fn () => fwrite($far, 'x'));
show('ready', [$scheduler->waitReadable($stream), fread($stream, 1)]);

fwrite($far, 'yz');
fgetc(Opaque::$inner);
show('buffered in the inner stream', [$scheduler->waitReadable($stream), fread($stream, 1)]);

$scheduler->spawn(fn () => fclose($stream));
attempt('wrapper closed', fn () => $scheduler->waitReadable($stream));

$stream = $open(Castable::class);
$scheduler->spawn(fn () => fclose(Opaque::$inner));
attempt('inner stream closed', fn () => $scheduler->waitReadable($stream));

foreach ([Opaque::class, Throwing::class] as $class) {
    $stream = $open($class);
    $task = $scheduler->spawn(fn () => $scheduler->waitReadable($stream));
    $other = $scheduler->spawn(after(0.001, 'finished'));
    attempt($class, $task->await(...));
    show('other task', $other->await());
}
?>
--EXPECTF--
quiet: false
ready: [true, "x"]
buffered in the inner stream: [true, "z"]
wrapper closed: throws ClosedException
inner stream closed: throws ClosedException
Opaque: %rtrue|throws \w*Error%r
other task: "finished"
Throwing: throws Failure(from stream_cast)
other task: "finished"
