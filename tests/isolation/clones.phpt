--TEST--
A clone has values of its own, whoever has held a reference to the original's properties
--FILE--
<?php
use Scheduler\Isolation;

require __DIR__ . '/../support/serial.php';

#[AllowDynamicProperties]
class Query
{
    public $untyped = ['start'];
    public array $typed = ['start'];
    public int $unset;
    public int $shared = 1;

    public function hold(string $name, int $pauses): void
    {
        $reference = &$this->$name;
        pause($pauses);
    }

    public function __destruct()
    {
        $GLOBALS['destructed']++;
    }
}
final class ResettingQuery extends Query
{
    public function __clone()
    {
        pause();
        $this->untyped = $this->typed = $this->dynamic = ['reset'];
    }
}
$scheduler = new Scheduler();

foreach ([Query::class, ResettingQuery::class] as $class) {
    section($class);
    [$query, $destructed, $counter] = [new $class(), 0, 1];
    $query->dynamic = ['start'];
    $query->shared = &$counter;
    Isolation::properties($query, 'untyped', 'typed', 'dynamic');
    foreach (['untyped', 'typed', 'dynamic'] as $name) {
        $cloneAndChange = function () use ($query, $name) {
            $copy = clone $query;
            $copy->$name[] = 'copy';
            $copy->shared++;
            return [$copy, $query->$name];
        };
        [[$afterwards, $first], , [$meanwhile, $second]] = $scheduler->all([
            function () use ($query, $name, $cloneAndChange) { $query->hold($name, 1); return $cloneAndChange(); },
            fn () => $query->hold($name, 4),
            function () use ($cloneAndChange) { pause(); return $cloneAndChange(); },
        ]);
        show($name, [$afterwards->$name, $meanwhile->$name, $first, $second, $query->$name]);
    }
    show('other references stay', [$counter, outcome(fn () => $meanwhile->shared = 'x'), outcome(fn () => $meanwhile->unset)]);
    unset($query, $cloneAndChange, $afterwards, $meanwhile);
    show('destructed', $destructed);
    $counter = 'no longer typed';
}
?>
--EXPECT--
-- Query
untyped: [["start", "copy"], ["start", "copy"], ["start"], ["start"], ["start"]]
typed: [["start", "copy"], ["start", "copy"], ["start"], ["start"], ["start"]]
dynamic: [["start", "copy"], ["start", "copy"], ["start"], ["start"], ["start"]]
other references stay: [7, "throws TypeError", "throws Error"]
destructed: 7
-- ResettingQuery
untyped: [["reset", "copy"], ["reset", "copy"], ["start"], ["start"], ["start"]]
typed: [["reset", "copy"], ["reset", "copy"], ["start"], ["start"], ["start"]]
dynamic: [["reset", "copy"], ["reset", "copy"], ["start"], ["start"], ["start"]]
other references stay: [7, "throws TypeError", "throws Error"]
destructed: 7
