--TEST--
trace() writes Chrome trace JSON with one row for each task and its running and waiting spans
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$path = temporaryFile('stale contents');
$awkward = "quote \" backslash \\ newline \n é";
$scheduler->spawn(fn () => null, name: 'before')->await();
show('result', Scheduler::trace($path, function () use ($scheduler, $awkward) {
    $scheduler->spawn(fn () => [(fn ($password) => $scheduler->sleep(0.01))('hunter2'), $scheduler->sleep(0.001)], name: 'sleeper');
    $scheduler->spawn(function () { for ($end = hrtime(true) + 3_000_000; hrtime(true) < $end;); }, name: 'computer');
    $scheduler->spawn(fn () => null, name: $awkward);
    $scheduler->spawn(fn () => null, name: "not UTF-8 \xff");
    $scheduler->run();
    return 'returned';
}));
$scheduler->spawn(fn () => null, name: 'after')->await();

$json = json_decode(file_get_contents($path), true, flags: JSON_THROW_ON_ERROR);
$events = $json['traceEvents'] ?? $json;
$rows = [];
foreach (array_filter($events, fn ($event) => $event['name'] === 'thread_name') as $row) {
    $rows[$row['args']['name']] = array_values(array_filter($events, fn ($event) => $event['ph'] === 'X' && $event['tid'] === $row['tid']));
}
show('rows', array_map(fn ($name) => isset($rows[$name]), ['sleeper', 'computer', $awkward, 'before', 'after']));
show('rows that Perfetto would merge', in_array(0, array_column($events, 'tid'), true));

$running = fn ($span) => stripos($span['name'], 'running') !== false;
$microseconds = fn (array $spans) => array_sum(array_column($spans, 'dur'));
show('times the sleeper ran', count(array_filter($rows['sleeper'], $running)));
show('the sleeper waited', $microseconds(array_filter($rows['sleeper'], fn ($span) => !$running($span))) >= 10_000);
show('the computer ran', $microseconds(array_filter($rows['computer'], $running)) >= 2_999);

$spans = array_filter(array_merge(...array_values($rows)), $running);
usort($spans, fn ($a, $b) => [$a['ts'], $a['dur']] <=> [$b['ts'], $b['dur']]);
$overlaps = array_filter(array_keys($spans), fn ($i) => $i > 0 && $spans[$i]['ts'] + 1 < $spans[$i - 1]['ts'] + $spans[$i - 1]['dur']);
show('tasks running at once', count($overlaps));
show('holds arguments', str_contains(file_get_contents($path), 'hunter2'));
?>
--EXPECT--
result: "returned"
rows: [true, true, true, false, false]
rows that Perfetto would merge: false
times the sleeper ran: 3
the sleeper waited: true
the computer ran: true
tasks running at once: 0
holds arguments: false
