--TEST--
Tasks that change a setting around a wait compute what they would one by one, and leave it as it was
--INI--
date.timezone=UTC
--FILE--
<?php
require __DIR__ . '/settings.inc';

$checked = 0;
foreach (settings() as $name => [$get, $set, $effect, $values]) {
    $jobs = [fn () => [pause(), $effect(), pause(), $effect()]];
    foreach ($values as $turns => $value) {
        $jobs[] = function () use ($get, $set, $effect, $value, $turns) {
            $old = $get();
            $set($value);
            try {
                pause($turns + 1);
                $inChild = Scheduler::current()?->all([fn () => [pause(), $effect()][1]])[0] ?? $effect();
                return [$get(), $effect(), $inChild];
            } finally {
                $set($old);
            }
        };
    }
    $before = [$get(), $effect()];
    $concurrent = (new Scheduler())->all($jobs);
    $after = [$get(), $effect()];
    $serial = array_map(fn ($job) => $job(), $jobs);
    if ($concurrent !== $serial || $after !== $before || $serial[1] === $serial[2]) {
        var_dump($name, $concurrent, $serial, $before, $after);
    }
    $checked++;
}
show('checked at least nine', $checked >= 9);
?>
--EXPECT--
checked at least nine: true
