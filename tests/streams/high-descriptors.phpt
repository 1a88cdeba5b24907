--TEST--
Descriptor numbers above 1,024 work
--EXTENSIONS--
posix
--SKIPIF--
<?php if (posix_getrlimit()['hard openfiles'] < 1200) die('skip needs 1,200 descriptors'); ?>
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$limit = posix_getrlimit();
if ($limit['soft openfiles'] < 1200) {
    posix_setrlimit(POSIX_RLIMIT_NOFILE, 1200, $limit['hard openfiles']);
}
$files = array_map(fn () => fopen(__FILE__, 'r'), range(1, 1100));
show('open files', count(array_filter($files)));

$scheduler = new Scheduler();
[$near, $far] = socketPair();
show('quiet', $scheduler->waitReadable($near, 0.001));
$scheduler->spawn(fn () => writeAll($scheduler, $far, 'hello'));
show('read', $scheduler->spawn(fn () => readAll($scheduler, $near, 5))->await());

fwrite($far, 'piped');
show('pipe', $scheduler->pipe($near, $near, 5));
show('echo', readAll($scheduler, $far, 5));
?>
--EXPECT--
open files: 1100
quiet: false
read: "hello"
pipe: 5
echo: "piped"
