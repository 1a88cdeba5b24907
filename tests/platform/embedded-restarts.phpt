--TEST--
A process that has served requests can start PHP again, and keeps its hooks, also those of MySQL
--EXTENSIONS--
openssl
--SKIPIF--
<?php
require __DIR__ . '/support/servers.php';
skipWithoutCommand('cc');
if (embeddedPhp() === null) {
    exit('skip this PHP has no embed SAPI');
}
?>
--FILE--
<?php
require __DIR__ . '/support/servers.php';

$server = new LoopbackServer();
putenv('SERVER_URL=' . $server->url(''));
showEmbedded(3, 0, __DIR__ . '/support/page.php');
showEmbedded(3, 0, __DIR__ . '/support/page.php', 'fiber_scheduler.races=1');
?>
--EXPECT--
ok
ok
ok
exit status: 0
ok
ok
ok
exit status: 0
