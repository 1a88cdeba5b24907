--TEST--
The race finder reports an application's state, and not what the entity manager's rules keep in order
--EXTENSIONS--
pdo_mysql
--INI--
fiber_scheduler.races=1
--SKIPIF--
<?php
require __DIR__ . '/app/autoload.php';
skipWithout('Doctrine/ORM');
?>
--FILE--
<?php
require __DIR__ . '/support.php';
loadParts('Doctrine/ORM');

use App\Database;
use App\Entity\Customer;

configureShop();
Database::create($db = Database::connect());
$em = Database::entityManager($db);
$current = null;
$job = fn (int $id) => function () use ($em, $id) {
    $GLOBALS['current'] = $id;
    $customer = $em->find(Customer::class, $id);
    $customer->items();
    $customer->buy("map {$GLOBALS['current']}");
    $em->flush();
    $em->clear();
};
(new Scheduler())->all(array_map($job, [1, 2, 3]));
show('races', array_column(Scheduler\Isolation::races(), 'name'));
Database::drop($db);
?>
--EXPECT--
races: ["$current"]
