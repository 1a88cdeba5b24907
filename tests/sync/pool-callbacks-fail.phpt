--TEST--
A Pool loses no slot and no error when its own callbacks throw or are cancelled
--FILE--
<?php
use Scheduler\Pool;

require __DIR__ . '/../support/core.php';

foreach (['create', 'check', 'close'] as $faulty) {
    foreach (['throws' => after(0, new Failure($faulty)), 'hangs' => after(INF, null)] as $name => $fault) {
        $seen = '';
        $log = logOf(function () use ($faulty, $fault, &$seen, &$next) {
            Scheduler::simulate(function () use ($faulty, $fault, &$seen, &$next) {
                $armed = true;
                $step = function (string $callback, mixed $result) use ($faulty, $fault, &$armed) {
                    return function () use ($callback, $result, $faulty, $fault, &$armed) {
                        if ($callback === $faulty && $armed) {
                            $armed = false;
                            $fault();
                        }
                        return $result;
                    };
                };
                $pool = new Pool($step('create', 'resource'), 1, $step('check', false), $step('close', null));
                $borrow = fn () => Scheduler::current()->timeout(1, fn () => $pool->with('strval'));
                $seen = outcome($borrow) . outcome($borrow);
                $next = outcome($borrow);
            });
        });
        show("$faulty $name", ['surfaced' => preg_match('/Failure|TimeoutException/', $seen . $log) === 1, 'serves again' => $next === '"resource"']);
    }
}
?>
--EXPECT--
create throws: {surfaced: true, serves again: true}
create hangs: {surfaced: true, serves again: true}
check throws: {surfaced: true, serves again: true}
check hangs: {surfaced: true, serves again: true}
close throws: {surfaced: true, serves again: true}
close hangs: {surfaced: true, serves again: true}
