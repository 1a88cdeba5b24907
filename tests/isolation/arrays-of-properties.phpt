--TEST--
An array of an object's properties has values of its own, whoever has held a reference to them
--FILE--
<?php
use Scheduler\Isolation;

require __DIR__ . '/../support/serial.php';

#[AllowDynamicProperties]
final class Query
{
    public $untyped = 'start';
    public string $typed = 'start';
    public int $shared = 0;

    public function hold(string $name, int $pauses): void
    {
        $reference = &$this->$name;
        pause($pauses);
    }
}
[$scheduler, $query, $counter] = [new Scheduler(), new Query(), 0];
$query->dynamic = 'start';
$query->shared = &$counter;
Isolation::properties($query, 'untyped', 'typed', 'dynamic');

$ways = ['a cast' => fn ($it) => (array) $it, 'get_object_vars' => 'get_object_vars', 'mangled' => 'get_mangled_object_vars'];
foreach ($ways as $way => $list) {
    $seen = [];
    foreach (['untyped', 'typed', 'dynamic'] as $name) {
        $listAndChange = function () use ($query, $name, $list) {
            $listed = $list($query);
            $query->$name = 'changed';
            $listed['shared']++;
            return $listed[$name];
        };
        [$seen[], , $seen[]] = $scheduler->all([
            function () use ($query, $name, $listAndChange) { $query->hold($name, 1); return $listAndChange(); },
            fn () => $query->hold($name, 4),
            function () use ($listAndChange) { pause(); return $listAndChange(); },
        ]);
    }
    show($way, array_count_values($seen));
}
show('other references stay', $counter);
?>
--EXPECT--
a cast: {start: 6}
get_object_vars: {start: 6}
mangled: {start: 6}
other references stay: 18
