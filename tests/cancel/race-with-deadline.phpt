--TEST--
A value that arrives with the deadline is returned or left in place, and the deadline does not linger
--FILE--
<?php
use Scheduler\Channel;

require __DIR__ . '/../support/core.php';

$outcomes = [];
foreach (range(1, 40) as $seed) {
    $outcomes[] = Scheduler::simulate(function () use ($seed) {
        $scheduler = Scheduler::current();
        $channel = new Channel(1);
        // The sender wakes in the tick of the deadline, or in the one before it.
        $deadline = $seed % 2 ? 1 : 1.000001;
        $scheduler->spawn(fn () => $channel->send(after(1, 'value')()));
        $received = outcome(fn () => $scheduler->timeout($deadline, $channel->receive(...)));
        $scheduler->sleep(10);
        return "$received, left " . count($channel);
    }, $seed);
}
$outcomes = array_unique($outcomes);
sort($outcomes);
echo implode("\n", $outcomes), "\n";

section('the deadline passes after the grant');
$scheduler = new Scheduler();
$channel = new Channel();
$receiver = $scheduler->spawn(fn () => [$scheduler->timeout(0.001, $channel->receive(...)), $scheduler->sleep(0.001)][0]);
$scheduler->spawn(function () use ($channel) {
    $channel->send('value');
    for ($end = hrtime(true) + 3_000_000; hrtime(true) < $end;);
});
attempt('receiver', $receiver->await(...));
?>
--EXPECT--
"value", left 0
throws TimeoutException, left 1
-- the deadline passes after the grant
receiver: "value"
