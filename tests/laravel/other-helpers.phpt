--TEST--
Laravel's rules leave another program's retry() and rescue() alone
--FILE--
<?php

function retry(mixed ...$arguments): string
{
    return json_encode($arguments);
}

function rescue(string $name): string
{
    return $name;
}

echo implode("\n", (new Scheduler())->all([fn () => retry('a'), fn () => rescue('b')])), "\n";
?>
--EXPECT--
["a"]
b
