--TEST--
No registration, value, wrapper or atomic function reaches the next php-fpm request
--SKIPIF--
<?php require __DIR__ . '/../support/skip.php'; skipWithoutFpm(); ?>
--FILE--
<?php
require __DIR__ . '/../support/Fpm.php';

$fpm = new Fpm();
$ending = $fpm->script('require ' . var_export(__DIR__ . '/endings.inc', true) . ';
    Scheduler\Task::around(fn ($task) => $task);
    Scheduler\Isolation::atomicIn("usleep");
    endWithOwnValues($_GET["ending"]);');
$plain = $fpm->script('require ' . var_export(__DIR__ . '/kinds.inc', true) . ';
    (new Scheduler())->all([function () { usleep(1000); echo Service::$plain, " ", $GLOBALS["current"]; }, fn () => Service::$plain = $GLOBALS["current"] = "shared"]);');
foreach (['normal end', 'exit', 'fatal error', 'memory_limit'] as $how) {
    echo $how, ': ', strtok($fpm->get($ending, ['ending' => $how]), ','), ', then ', $fpm->get($plain), "\n";
}
var_dump($fpm->workerDeaths());
?>
--EXPECT--
normal end: first start, then shared shared
exit: first start, then shared shared
fatal error: first start, then shared shared
memory_limit: first start, then shared shared
array(0) {
}
