--TEST--
A guarded service serves one task at a time, its holder and whom that waits for
--SKIPIF--
<?php require __DIR__ . '/rules.inc'; skipWithoutDevBuild(); ?>
--FILE--
<?php
require __DIR__ . '/rules.inc';

useRules('$rules->class("Shop\\\\Mailer")->lock("send", "shared");');
$library = temporaryFile(<<<'PHP'
    <?php
    namespace Shop;
    class Mailer {
        function send($name, $during = null) { echo "<$name "; pause(2); $during && $during(); echo "$name> "; }
        static function shared($name) { echo "<$name "; pause(); echo "$name> "; }
    }
    PHP);
runWith($library, <<<'PHP'
    require LIBRARY;
    [$m, $other] = [new Shop\Mailer(), new Shop\Mailer()];
    $send = fn ($name, $during = null) => fn () => $m->send($name, $during);
    $case = function ($label, ...$jobs) use ($s) {
        echo "$label: ";
        $errors = array_map(fn ($task) => $task->error() ? $task->error()::class : null, $s->settle($jobs));
        echo '| ', implode(' ', array_filter($errors)), "\n";
    };
    $case('in order', $send('a'), $send('b'), $send('c'));
    $case('two objects', $send('a'), fn () => $other->send('b'));
    $case('static', fn () => $m::shared('a'), fn () => $other::shared('b'));
    $case('again', $send('a', $send('a2')), $send('b'));
    $case('children', $send('a', fn () => $s->all([$send('x'), fn () => $s->all([$send('y')])])), $send('b'));
    $case('awaited later', $send('a', function () use ($s, $send) { $x = $s->spawn($send('x')); pause(3); echo 'await '; $x->await(); }), $send('b'));
    $case('map', $send('a', fn () => iterator_to_array($s->map(['x', 'y'], fn ($it) => $m->send($it), 2))), $send('b'));
    $case('detached', $send('a', function () use ($s, $send, &$x) { $x = $s->spawn($send('x')); pause(5); }), function () use (&$x) { pause(9); $x->await(); });
    $case('throws', $send('a', fn () => throw new Failure()), $send('b'));
    $case('holder cancelled', fn () => $s->timeout(0.001, $send('a', fn () => $s->sleep(INF))), $send('b'));
    $case('waiter cancelled', $send('a', fn () => pause(5)), function () use ($s, $send) { $b = $s->spawn($send('b')); pause(2); $b->cancel(); }, $send('c'));
    $case('cycle', $send('a', fn () => $other->send('a2')), fn () => $other->send('b', $send('b2')));
    $case('cycle through a child', $send('a', function () use ($s, $other) { $x = $s->spawn(fn () => $other->send('x')); pause(2); $x->await(); }), fn () => $other->send('b', $send('b2')));
    echo 'outside tasks: ';
    $m->send('main', fn () => $s->timeout(9, fn () => $s->all([$send('x'), $send('y')])));
    echo "\nexit: ";
    register_shutdown_function($send('late'));
    $s->all([$send('a', fn () => exit()), $send('b')]);
    PHP);
?>
--EXPECTF--
in order: <a a> <b b> <c c> | 
two objects: <a <b a> b> | 
static: <a a> <b b> | 
again: <a <a2 a2> a> <b b> | 
children: <a <x x> <y y> a> <b b> | 
awaited later: <a await <x x> a> <b b> | 
map: <a <x x> <y y> a> <b b> | 
detached: <a a> <x x> | 
throws: <a <b b> | Failure
holder cancelled: <a <b b> | Scheduler\TimeoutException
waiter cancelled: <a a> <c c> | 
cycle: <a <b <a2 a2> a> | Scheduler\DeadlockError
cycle through a child: <a <b %s| Scheduler\DeadlockError
outside tasks: <main <x x> <y y> main> 
exit: <a %A<late late>
