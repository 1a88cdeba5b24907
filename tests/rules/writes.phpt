--TEST--
The rules can tell which tasks have written to an object
--FILE--
<?php
require __DIR__ . '/../support/core.php';

use Scheduler\Internal\Writes;

final class Row
{
    public string $text;
    public array $list = [];
    public ?object $link = null;
}

Scheduler\Isolation::globals('any');
[$row, $freed] = [new Row(), new Row()];
array_map(Writes::watch(...), [$row, $freed]);
$names = [0 => 'outside'];
$steps = [
    'initializes' => fn () => $row->text = str_repeat('a', 3),
    'reads' => fn () => [$row->text, $row->list, $row->link],
    'appends in place' => function () use ($row) { $row->text .= 'b'; },
    'adds' => function () use ($row) { $row->list[] = 1; },
    'changes an element in place' => function () use ($row) { $row->list[0]++; },
    'frees another' => function () use (&$freed) { $freed = null; },
    'unsets' => function () use ($row) { unset($row->link); },
];
(new Scheduler())->all(array_map(function (string $name) use ($steps, &$names) {
    return function () use ($name, $steps, &$names) {
        $names[Writes::writer()] = $name;
        $steps[$name]();
    };
}, array_keys($steps)));
(new Scheduler())->shield(fn () => $row->text = 'last');

show('writers', array_map(fn (int $writer) => $names[$writer], Writes::writers($row)));
Writes::watch($row);
show('afresh', Writes::writers($row));
Writes::unwatch($row);
$row->text = 'unseen';
show('unwatched', Writes::writers($row));
?>
--EXPECT--
writers: ["initializes", "appends in place", "adds", "changes an element in place", "unsets", "outside"]
afresh: []
unwatched: []
