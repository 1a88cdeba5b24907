--TEST--
A pool's calls, openings and moved statements end safely when a task ends the request: exit
--EXTENSIONS--
mysqli
pdo_mysql
pdo_pgsql
--FILE--
<?php
require __DIR__ . '/pool.inc';

require __DIR__ . '/endings.inc';

endWithPoolsAtWork(fn () => exit("exit\n"));
?>
--EXPECTF--
exit
shutdown code can query: ["1", "1", "1", "1", "1"]
committed: [[], [], [], [], []]
