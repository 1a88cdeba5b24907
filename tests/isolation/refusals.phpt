--TEST--
What cannot be isolated is refused by name, and nothing of that call is registered
--FILE--
<?php
use Scheduler\Isolation;

require __DIR__ . '/../support/serial.php';

final class Order
{
    public static int $count = 0;
    public int $total = 0;

    public function __construct(public readonly int $id = 1) {}
}
function plain(): void {}

$order = new Order();
foreach ([
    fn () => Isolation::properties($order, 'total', 'missing'),
    fn () => Isolation::properties($order, 'total', 'id'),
    fn () => Isolation::properties(Order::class, 'count', 'total'),
    fn () => Isolation::properties('Nowhere', 'count'),
    fn () => Isolation::properties(7, 'count'),
    fn () => Isolation::properties($order, []),
    fn () => Isolation::globals('fine', '$post'),
    fn () => Isolation::statics('plain', 'cache'),
    fn () => Isolation::statics('Order::missing', 'cache'),
    fn () => Isolation::atomicIn('Order::sned'),
    fn () => Isolation::atomicIn('Order->send()'),
] as $call) {
    $error = thrownBy($call);
    echo $error::class, ': ', $error->getMessage(), "\n";
}
(new Scheduler())->all([fn () => $order->total = Order::$count = $GLOBALS['fine'] = 5]);
show('still shared', [$order->total, Order::$count, $fine]);
?>
--EXPECT--
ValueError: Cannot isolate Order::$missing: there is no such property
ValueError: Cannot isolate Order::$id: it is readonly
ValueError: Cannot isolate Order::$total: it is not static. Pass the object that has it
ValueError: Cannot isolate properties of Nowhere: there is no such class
TypeError: Scheduler\Isolation::properties(): Argument #1 ($owner) must be of type object|string, int given
TypeError: Scheduler\Isolation::properties(): Argument #2 must be of type string, array given
ValueError: Scheduler\Isolation::globals(): Argument #2 must be a variable's name, without the $
ValueError: Cannot isolate $cache of plain(): there is no such static variable
ValueError: Cannot isolate $cache of Order::missing(): there is no such function
ValueError: Scheduler\Isolation::atomicIn(): Argument #1 names Order::sned, which is not a method of that class
ValueError: Scheduler\Isolation::atomicIn(): Argument #1 names Order->send(), which is not written as function, Class::method, Class::* or Namespace\*
still shared: [5, 5, 5]
