--TEST--
pipe() reads no faster than the receiver takes, and parks only its task even on blocking streams
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler(hooks: false);
foreach (['plain', 'filtered'] as $kind) {
    [[$from, $feed], [$drain, $to]] = [socketPair(), socketPair()];
    stream_set_blocking($from, true);
    stream_set_blocking($to, true);
    if ($kind === 'filtered') {
        stream_filter_append($to, 'string.tolower', STREAM_FILTER_WRITE);
    }
    $pipe = $scheduler->spawn(fn () => $scheduler->pipe($from, $to));
    $limit = 32 << 20;
    for ($fed = 0; $fed < $limit && $scheduler->waitWritable($feed, 0.05);) {
        $fed += fwrite($feed, str_repeat('x', 65_536));
    }
    fclose($feed);
    show($kind, [
        'stalled' => $fed < $limit,
        'received' => strlen(readAll($scheduler, $drain, $fed)) === $fed,
        'counted' => $pipe->await() === $fed,
        'still blocking' => stream_get_meta_data($from)['blocked'] && stream_get_meta_data($to)['blocked'],
    ]);
}
?>
--EXPECT--
plain: {stalled: true, received: true, counted: true, still blocking: true}
filtered: {stalled: true, received: true, counted: true, still blocking: true}
