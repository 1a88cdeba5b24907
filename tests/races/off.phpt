--TEST--
With the finder off, races() throws, ignoreRaces() does nothing, and a request cannot turn it on
--FILE--
<?php
require __DIR__ . '/../support/core.php';

show('ini_set', ini_set('fiber_scheduler.races', '1'));
Scheduler\Isolation::ignoreRaces('*');
attempt('races', Scheduler\Isolation::races(...));
?>
--EXPECT--
ini_set: false
races: throws LogicException
