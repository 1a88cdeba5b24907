--TEST--
After a wait, a magic method still reaches the real property and not itself
--FILE--
<?php
require __DIR__ . '/../support/core.php';

#[AllowDynamicProperties]
class Lazy
{
    public int $depth = 0;

    public function __get($name)
    {
        Scheduler::current()->yield();
        return $this->$name ?? ($this->$name = 'loaded');
    }

    public function __set($name, $value)
    {
        if (++$this->depth > 10) {
            throw new Failure('recursed');
        }
        Scheduler::current()->yield();
        $this->$name = $value;
    }
}
class Renaming
{
    public function __get($name)
    {
        $property = $name;
        $name = 'changed';
        Scheduler::current()->yield();
        return $property === 'outer' ? $this->inner : @$this->$property;
    }
}

$scheduler = new Scheduler();
$lazy = new Lazy();
attempt('lazy', fn () => $scheduler->all([fn () => $lazy->rate, fn () => $lazy->rate, fn () => $lazy->other]));
show('properties', [$lazy->rate, $lazy->other]);

$renaming = new Renaming();
attempt('a getter that overwrites its argument', fn () => $scheduler->all([fn () => $renaming->outer, fn () => $renaming->inner]));
?>
--EXPECT--
lazy: ["loaded", "loaded", "loaded"]
properties: ["loaded", "loaded"]
a getter that overwrites its argument: [null, null]
