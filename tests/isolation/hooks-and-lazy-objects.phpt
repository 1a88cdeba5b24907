--TEST--
Isolating hooked properties and lazy objects, and a destructor that waits
--SKIPIF--
<?php if (PHP_VERSION_ID < 80400) exit('skip needs PHP 8.4'); ?>
--FILE--
<?php
use Scheduler\Isolation;

require __DIR__ . '/../support/serial.php';

class Account
{
    public static mixed $held = 'root';
    public string $name = 'start' { set => strtolower($value); }
    public private(set) int $level = 0;
    public string $label { get => "<$this->name>"; }

    public function become(string $name, int $level): string
    {
        [$this->name, $this->level] = [$name, $level];
        pause();
        return $this->label . $this->level;
    }
}
$scheduler = new Scheduler();
$class = new ReflectionClass(Account::class);
foreach ([
    'plain' => new Account(),
    'ghost' => $class->newLazyGhost(fn () => null),
    'proxy' => $class->newLazyProxy(fn () => new Account()),
] as $kind => $account) {
    Isolation::properties($account, 'name', 'level');
    show($kind, [...$scheduler->all([fn () => $account->become('A', 1), fn () => $account->become('B', 2)]), $account->label]);
}
echo thrownBy(fn () => Isolation::properties($account, 'label'))->getMessage(), "\n";
attempt('an initializer that throws', fn () => Isolation::properties($class->newLazyGhost(fn () => throw new Failure('lazy')), 'name'));

Isolation::properties(Account::class, 'held');
$job = fn (string $name) => function () use ($name) {
    Account::$held = new OnDestruct(function () use ($name) { Account::$held = $name; pause(2); show('destructor', Account::$held); });
};
$scheduler->all([$job('a'), $job('b')]);
show('outside', Account::$held);
?>
--EXPECT--
plain: ["<a>1", "<b>2", "<start>"]
ghost: ["<a>1", "<b>2", "<start>"]
proxy: ["<a>1", "<b>2", "<start>"]
Cannot isolate Account::$label: it is virtual
an initializer that throws: throws Failure(lazy)
destructor: "a"
destructor: "b"
outside: "root"
