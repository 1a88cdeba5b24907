--TEST--
The finder reports half of a selection that is left shared, a connection that is opened twice, and a replaced object
--INI--
fiber_scheduler.races=1
--FILE--
<?php
require __DIR__ . '/races.inc';

use Scheduler\Isolation;

final class Database
{
    public static $selected, $adapter, $lastError;

    public static function select(string $name): string
    {
        if (self::$selected !== $name) {
            self::$selected = $name;
            self::$adapter = "adapter of $name";
        }
        return self::$adapter ?? 'none';
    }

    public static function fail(): void { self::$lastError = 'failed'; }
}

Isolation::properties(Database::class, 'adapter');
check('by another call', function () { Database::$adapter = 'x'; Database::fail(); }, fn () => Database::$lastError);
check('the task and its children', fn () => (new Scheduler())->all([fn () => Database::select('own')]), fn () => null);
Database::$selected = null;
check('one tenant in two tasks', fn () => Database::select('acme'));
$race = Isolation::races()[0];
echo json_encode([$race['wait'], preg_replace('/.*:/', '', $race['sites'])]), "\n";
Database::$selected = null;
eval($race['fix']);
echo implode(', ', (new Scheduler())->all([fn () => Database::select('acme'), fn () => Database::select('acme')])), "\n";

final class Lazy
{
    public $stream, $client, $service;

    public function get(string $property, callable $make)
    {
        if ($this->$property === null) {
            pause();
            $this->$property = $make();
        }
    }
}
final class Client { public function __construct(public $socket) {} }

$lazy = new Lazy();
check('a service', fn () => $lazy->get('service', fn () => new Client(null)));
check('a connection', fn () => $lazy->get('stream', fn () => fopen('php://memory', 'r')));
check('a client that holds one', fn () => $lazy->get('client', fn () => new Client(fopen('php://memory', 'r'))));

final class Manager
{
    private array $extensions = [];

    public function extend(Closure $make): void { $this->extensions['tenant'] = $make; }
    public function make(): ?string { return $this->extensions['tenant'](); }
}

$manager = new Manager();
check('a replacement with the same object id', function ($name) use ($manager) {
    $manager->extend(fn () => null);
    $manager->extend(fn () => $name);
    pause();
    $manager->make();
});
?>
--EXPECT--
by another call: quiet
the task and its children: quiet
one tenant in two tasks: Database::$selected
[null,["13","14","12"]]
adapter of acme, adapter of acme
a service: quiet
a connection: Lazy::$stream
a client that holds one: Lazy::$client
a replacement with the same object id: Manager::$extensions
