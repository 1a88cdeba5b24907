--TEST--
A child keeps its savepoint when it closes a mysqli statement
--EXTENSIONS--
mysqli
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$link = SqlClient::connect('mysqli')->link;
$nested = fn (string $name) => function () use ($link, $name) {
    $link->query('SAVEPOINT s');
    echo "{$name} begins\n";
    $link->prepare('DO 1')->close();
    usleep(2000);
    echo "{$name} ends\n";
    $link->query('RELEASE SAVEPOINT s');
};
$link->begin_transaction();
(new Scheduler())->all([$nested('a'), $nested('b')]);
$link->commit();
?>
--EXPECT--
a begins
a ends
b begins
b ends
