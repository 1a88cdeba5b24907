--TEST--
A variable that walks a tree by reference leaves the tree shared, and a loop by reference goes on after a spawn
--FILE--
<?php
use Scheduler\Isolation;

require __DIR__ . '/../support/serial.php';

final class Walker
{
    public static $cursor = 'start';
    public static array $list = [];
}
$scheduler = new Scheduler();
Isolation::properties(Walker::class, 'cursor', 'list');

$tree = ['branch' => ['leaf' => 'green']];
show('seen by another', $scheduler->all([
    function () use (&$tree) {
        // The second reference is made in the memory that the first assignment frees.
        Walker::$cursor = &$tree['branch'];
        Walker::$cursor = &Walker::$cursor['leaf'];
        pause();
        Walker::$cursor = 'red';
    },
    function () use (&$tree) { return $tree['branch']['leaf']; },
])[1]);
show('afterwards', [$tree, Walker::$cursor]);

[$visited, $children] = [[], []];
Walker::$list = range(1, 3);
foreach (Walker::$list as $key => &$item) {
    if (array_push($visited, $key) > 6) {
        break;
    }
    $children[] = $scheduler->spawn(fn () => Walker::$list[2]);
    Walker::$list[$key] *= 10;
}
show('visited', [$visited, Walker::$list]);
show('an element that the loop had not reached', $children[0]->await());
$scheduler->run();
?>
--EXPECT--
seen by another: "green"
afterwards: [{branch: {leaf: "red"}}, "start"]
visited: [[0, 1, 2], [10, 20, 30]]
an element that the loop had not reached: 3
