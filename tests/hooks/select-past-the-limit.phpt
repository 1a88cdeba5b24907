--TEST--
stream_select() works with more entries than ulimit -n
--EXTENSIONS--
posix
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
[$near, $far] = socketPair();
$select = function (array $read, array $write) {
    $except = null;
    return stream_select($read, $write, $except, 30);
};
$many = array_fill(0, 300, $near);
// Valgrind refuses to lower the hard limit.
posix_setrlimit(POSIX_RLIMIT_NOFILE, 64, (int) posix_getrlimit()['hard openfiles']);

$plain = $select($many, $many);
show('at once, as in plain PHP', $scheduler->all([fn() => $select($many, $many)], 10) === [$plain]);
show('after a wait', $scheduler->all([fn() => $select($many, []), fn() => fwrite($far, 'x')], 10));
?>
--EXPECT--
at once, as in plain PHP: true
after a wait: [1, 1]
