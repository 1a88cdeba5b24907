--TEST--
A rule wraps the very spawn that arms it, and hands a task's additions to the nearest spawner that is left
--SKIPIF--
<?php require __DIR__ . '/rules.inc'; skipWithoutDevBuild(); ?>
--FILE--
<?php
require __DIR__ . '/rules.inc';

useRules(<<<'PHP'
    $rules->class('Shop\Cart')->statics('items')->loaded(fn () => \Scheduler\Rules\Spawner::around(
        fn (callable $task, $spawner) => function () use ($task, $spawner) {
            $before = \Shop\Cart::$items;
            $task();
            $added = array_diff(\Shop\Cart::$items, $before);
            $spawner->run(fn () => array_push(\Shop\Cart::$items, ...$added));
        },
    ));
    PHP);
runWith(temporaryFile('<?php namespace Shop; class Cart { static $items = []; }'), <<<'PHP'
    require LIBRARY;
    $add = fn ($item) => function () use ($item) { Shop\Cart::$items[] = $item; pause(); echo implode(Shop\Cart::$items), ' '; };
    $s->spawn($add('a'));
    $s->spawn($add('b'));
    $s->run();
    $s->all([function () use ($s, $add) {
        $orphan = $s->all([fn () => $GLOBALS['orphan'] = $s->spawn($add('c'))]);
        $GLOBALS['orphan']->await();
        $add('d')();
    }]);
    $s->timeout(9, fn () => $s->spawn($add('e')));
    $s->run();
    echo implode(Shop\Cart::$items);
    PHP);
?>
--EXPECT--
a b abc abcd abcde abcde
