--TEST--
The finder points at a static of an unchanged library, and the one line that it gives makes the library right
--EXTENSIONS--
pdo_sqlite
mbstring
--SKIPIF--
<?php require __DIR__ . '/../support/skip.php'; skipWithoutLibrary('Illuminate/Database'); ?>
--INI--
fiber_scheduler.races=1
fiber_scheduler.rules=0
--FILE--
<?php
require __DIR__ . '/../support/libraries.php';
loadLibrary('Illuminate/Database');

use Illuminate\Database\{Capsule\Manager, Eloquent\Model};

final class Order extends Model {}

final class User extends Model
{
    public function orders() { return $this->hasMany(Order::class); }

    /** It asks a remote service first. */
    public function visibleOrders() { usleep(1000); return $this->orders(); }
}

$capsule = new Manager();
$capsule->addConnection(['driver' => 'sqlite', 'database' => ':memory:']);
$capsule->bootEloquent();
$db = $capsule->getConnection();
$db->unprepared('CREATE TABLE users (id INT); CREATE TABLE orders (user_id INT); INSERT INTO users VALUES (1), (2)');

$run = function () use ($db): void {
    $db->unprepared('DELETE FROM orders; INSERT INTO orders VALUES (1), (1), (2), (2), (2)');
    $user = User::find(1);
    [, $deleted] = (new Scheduler())->all([fn () => User::with('visibleOrders')->get(), fn () => $user->orders()->delete()]);
    echo "$deleted orders deleted\n";
};

$run();
foreach (Scheduler\Isolation::races() as $race) {
    echo $race['name'], "\n", $race['wait'], "\n", $race['fix'], "\n";
    eval($race['fix']);
}
$run();
?>
--EXPECTF--
5 orders deleted
Illuminate\Database\Eloquent\Relations\Relation::$constraints
usleep() at %slibrary.php:14
\Scheduler\Isolation::properties(\Illuminate\Database\Eloquent\Relations\Relation::class, 'constraints');
2 orders deleted
