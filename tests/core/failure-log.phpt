--TEST--
With no handler, a failure is logged with the task's name, spawn site and trace
--FILE--
<?php
require __DIR__ . '/../support/core.php';

function importRates() { throw new Failure('bad rate'); }

$scheduler = new Scheduler();
$site = site(1);
$scheduler->spawn(fn () => importRates(), name: 'importer');
$log = logOf($scheduler->run(...));
showMentions('log', $log, 'fiber_scheduler: ', 'importer', $site, 'Failure', 'bad rate', 'importRates()');
show('entries', substr_count($log, 'fiber_scheduler: '));

section('a handler that throws');
$scheduler->spawn(importRates(...), fn () => throw new Failure('bad handler'));
$other = $scheduler->spawn(after(0.001, 'finished'));
showMentions('log', logOf($scheduler->run(...)), 'fiber_scheduler: ', 'bad handler');
show('other task', $other->await());

section('a handler that waits and spawns');
$scheduler->spawn(importRates(...), function () use ($scheduler) {
    $scheduler->sleep(0.001);
    $scheduler->spawn(fn () => print "retried\n");
});
show('log', logOf($scheduler->run(...)));

section('a handle that lives to the end of the request');
$kept = $scheduler->spawn(fn () => throw new Failure('kept to the end'), name: 'keeper');
$scheduler->run();
?>
--EXPECTF--
log: complete
entries: 1
-- a handler that throws
log: complete
other task: "finished"
-- a handler that waits and spawns
retried
log: ""
-- a handle that lives to the end of the request
fiber_scheduler: %Skeeper%Akept to the end%A
