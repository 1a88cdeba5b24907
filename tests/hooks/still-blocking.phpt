--TEST--
php --ri lists the loaded extensions that are known to block, and no others
--EXTENSIONS--
sysvsem
--FILE--
<?php
require __DIR__ . '/../platform/support/platform.php';

$info = extensionInfo();
[$parking, $blocking] = [explode(', ', $info['Calls that park']), explode(', ', $info['Calls left blocking'])];
show('sysvsem blocks', in_array('sysvsem', $blocking, true));
showMentions('why', $info['Why they block'], 'sysvsem: the kernel has no way to poll');
show('listed as both', array_intersect($parking, $blocking));
$others = ['grpc', 'rdkafka', 'oci8', 'pdo_odbc', 'ssh2'];
show('listed unless loaded', array_filter($others, fn (string $name) => in_array($name, $blocking, true) !== extension_loaded($name)));
?>
--EXPECT--
sysvsem blocks: true
why: complete
listed as both: []
listed unless loaded: []
