--TEST--
Memcached's session handler works as in plain PHP while tasks' calls are parked and cancelled
--EXTENSIONS--
memcached
session
--INI--
session.save_handler=memcached
session.use_cookies=0
session.cache_limiter=
memcached.sess_persistent=1
--FILE--
<?php
require __DIR__ . '/support/memcached.php';

$server = ServerProcess::memcached();
session_save_path("127.0.0.1:{$server->port}");
session_id('shared');
$visit = function () {
    session_start();
    $_SESSION['visits'] = ($_SESSION['visits'] ?? 0) + 1;

    return session_write_close() ? $_SESSION['visits'] : false;
};

$scheduler = new Scheduler();
$proxy = new HoldingProxy($server->port);
$parked = $scheduler->spawn(fn () => connectMemcached([$proxy->port], id: 'shared')->get('a'));
runUntilHeld($scheduler, $proxy, $parked);
$visits = $scheduler->all([$visit, $visit, $visit]);
$parked->cancel();
show('visits', [resultOf($parked), ...$visits, $visit()]);
?>
--EXPECT--
visits: ["throws CancelledError", 1, 2, 3, 4]
