--TEST--
The simulate example finds a stale cache by seed, replays it and passes with a lock
--FILE--
<?php
require __DIR__ . '/../support/core.php';

[$process, $output] = startPhp([__DIR__ . '/../../examples/simulate-race.php']);
echo stream_get_contents($output);
show('exit status', proc_close($process));
?>
--EXPECTF--
In the usual order, the test passes
%r[1-9]\d*%r of 200 seeds leave a stale price
Replaying seed %d:
  database gives 100
  database takes 120
  cache takes nothing
  cache takes 100
  cache gives 100
With a lock, 0 do
exit status: 0
