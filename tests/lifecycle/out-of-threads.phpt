--TEST--
With no thread to be had, a name lookup works or fails with an error that names the limit, and the rest finish
--EXTENSIONS--
posix
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipUnderValgrind('it changes its user, and valgrind could not write its log');
?>
--FILE--
<?php
require __DIR__ . '/request.inc';

// The limit does not bind root.
posix_getuid() !== 0 || posix_setuid(posix_getpwnam('nobody')['uid']);
$hard = posix_getrlimit()['hard maxproc'];
$hard = $hard === 'unlimited' ? POSIX_RLIMIT_INFINITY : $hard;
posix_setrlimit(POSIX_RLIMIT_NPROC, 0, $hard);

$scheduler = new Scheduler();
$lookUp = fn () => gethostbyname('localhost');
[$lookup, $other] = $scheduler->settle([$lookUp, runFreshTasks(...)]);
echo $lookup->error()?->getMessage() ?? $lookup->await(), "\n";
show('other task', $other->await());

posix_setrlimit(POSIX_RLIMIT_NPROC, $hard, $hard);
show('afterwards', $scheduler->all([$lookUp]));
?>
--EXPECTF--
%r127\.0\.0\.1|.*ulimit -u.*%r
other task: true
afterwards: ["127.0.0.1"]
