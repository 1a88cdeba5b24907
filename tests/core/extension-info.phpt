--TEST--
php --ri shows the version and the settings
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$extension = new ReflectionExtension('fiber_scheduler');
show('version', preg_match('/^\d+\.\d+\.\d+/', $extension->getVersion()) === 1);
ob_start();
$extension->info();
showMentions('info', ob_get_clean(), $extension->getVersion(), 'fiber_scheduler.hooks', 'fiber_scheduler.stall_ms');
show('hooks can be set at run time', ini_set('fiber_scheduler.hooks', '0') !== false);
?>
--EXPECT--
version: true
info: complete
hooks can be set at run time: false
