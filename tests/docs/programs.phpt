--TEST--
Every whole program in the docs runs cleanly, and prints what the docs say
--FILE--
<?php
require __DIR__ . '/docs.inc';

checkPrograms(fn(string $code) => !needsRevolt($code));

section('faults are noticed');
foreach (['exit(1);', 'echo $undefined;', '(new Scheduler())->spawn(fn() => 1);', 'echo "other";'] as $code) {
    echo strtok(faultOf("<?php {$code}", ''), ':'), "\n";
}
--EXPECT--
found programs: true
-- faults are noticed
exits with 1
logs
logs
prints
