--TEST--
pipe() sends PHP's buffered bytes first, takes no byte past the length and closes nothing
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
[[$from, $feed], [$drain, $to]] = [socketPair(), socketPair()];
$pipe = fn (?int $length) => [$scheduler->pipe($from, $to, $length), fread($drain, 100)];

show('nothing', $pipe(0));
fwrite($feed, "header\nbuffered");
fgets($from);
fwrite($feed, ' unread rest');
show('part of the buffer', $pipe(3));
show('buffer and socket', $pipe(12));
show('left to read', fread($from, 100));

fwrite($feed, 'short');
fclose($feed);
show('ends before the length', $pipe(PHP_INT_MAX));
show('at the end', [...$pipe(null), feof($from)]);
show('still open', [fwrite($to, 'more'), fread($drain, 100)]);
?>
--EXPECT--
nothing: [0, ""]
part of the buffer: [3, "buf"]
buffer and socket: [12, "fered unread"]
left to read: " rest"
ends before the length: [5, "short"]
at the end: [0, "", true]
still open: [4, "more"]
