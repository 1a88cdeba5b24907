--TEST--
What is not an open stream is a TypeError, and other tasks go on
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$bystander = $scheduler->spawn(after(0.001, 'finished'));
[$open, $closed] = socketPair();
fclose($closed);
$calls = [
    'waitReadable' => $scheduler->waitReadable(...),
    'waitWritable' => $scheduler->waitWritable(...),
    'pipe from' => fn ($bad) => $scheduler->pipe($bad, $open),
    'pipe to' => fn ($bad) => $scheduler->pipe($open, $bad),
];
foreach ($calls as $name => $call) {
    $values = [null, 0, 'php://memory', [], new stdClass(), stream_context_create(), $closed];
    show($name, array_map(fn ($bad) => thrownBy(fn () => $call($bad)), $values));
}
echo thrownBy(fn () => $scheduler->waitReadable(0))->getMessage(), "\n";
attempt('negative length', fn () => $scheduler->pipe($open, $open, -1));
show('bystander', $bystander->await());
?>
--EXPECTF--
waitReadable: [TypeError, TypeError, TypeError, TypeError, TypeError, TypeError, TypeError]
waitWritable: [TypeError, TypeError, TypeError, TypeError, TypeError, TypeError, TypeError]
pipe from: [TypeError, TypeError, TypeError, TypeError, TypeError, TypeError, TypeError]
pipe to: [TypeError, TypeError, TypeError, TypeError, TypeError, TypeError, TypeError]
Scheduler::waitReadable(): Argument #1 ($stream) must %s
negative length: throws ValueError
bystander: "finished"
