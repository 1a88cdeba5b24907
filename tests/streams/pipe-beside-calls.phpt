--TEST--
pipe() waits for a task that is parked in a call on one of its streams
--EXTENSIONS--
openssl
sockets
--FILE--
<?php
require __DIR__ . '/../hooks/support/hooks.php';

$scheduler = new Scheduler();

section('a parked reader gets its line first');
[[$source, $feeder], [$sink, $drain]] = [blockingPair(), blockingPair()];
$reader = $scheduler->spawn(fn () => fgets($source));
$pipe = $scheduler->spawn(fn () => $scheduler->pipe($source, $sink));
foreach (['a li', "ne\nthe ", 'rest'] as $part) {
    letTasksPark($scheduler);
    fwrite($feeder, $part);
}
fclose($feeder);
show('results', [trim($reader->await(PATIENCE)), $pipe->await(PATIENCE), fread($drain, 100)]);

section("a parked writer's bytes stay together");
[[$source, $feeder], [$sink, $drain]] = [blockingPair(), blockingPair()];
fwrite($feeder, 'piped');
fclose($feeder);
$long = str_repeat('x', 2_000_000);
$results = $scheduler->all([
    fn () => fwrite($sink, $long),
    fn () => $scheduler->pipe($source, $sink),
    fn () => stream_get_contents($drain, 2_000_005),
], PATIENCE);
show('in order', $results[2] === "{$long}piped");
?>
--EXPECT--
-- a parked reader gets its line first
results: ["a line", 8, "the rest"]
-- a parked writer's bytes stay together
in order: true
