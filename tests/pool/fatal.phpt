--TEST--
A pool's calls, openings and moved statements end safely when a task ends the request: fatal
--EXTENSIONS--
mysqli
pdo_mysql
pdo_pgsql
--FILE--
<?php
require __DIR__ . '/pool.inc';

require __DIR__ . '/endings.inc';

endWithPoolsAtWork(fn () => eval("class Twice {} class Twice {}"));
?>
--EXPECTF--
Fatal error: Cannot %s Twice%A
shutdown code can query: ["1", "1", "1", "1", "1"]
committed: [[], [], [], [], []]
