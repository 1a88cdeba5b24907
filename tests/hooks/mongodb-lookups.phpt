--TEST--
The lookups of a mongodb+srv address park, and one that is cut leaves no half-configured client
--EXTENSIONS--
mongodb
--SKIPIF--
<?php
require __DIR__ . '/support/hooks.php';
require __DIR__ . '/support/NameServer.php';
exec(NameServer::isolate('true'), $output, $status);
if ($status !== 0) {
    exit('skip cannot give a process its own network and resolver: ' . implode(' ', $output));
}
?>
--FILE--
<?php
require __DIR__ . '/support/hooks.php';
require __DIR__ . '/support/NameServer.php';

passthru(NameServer::isolate(escapeshellarg(PHP_BINARY) . ' ' . getenv('TEST_PHP_EXTRA_ARGS') . ' ' . escapeshellarg(__DIR__ . '/mongodb-lookups.inc')), $status);
show('exit status', $status);
?>
--EXPECT--
cut at the SRV record: ["throws CancelledError", ["SRV", "TXT"]]
cut at the TXT record: ["throws CancelledError", ["SRV", "TXT"]]
two at once: ["SRV", "TXT"]
exit status: 0
