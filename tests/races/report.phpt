--TEST--
A report has the variable, both tasks, the three lines, the wait and a fix that works
--INI--
fiber_scheduler.races=1
--FILE--
<?php
namespace App;

use Scheduler\Isolation;

final class Tenant
{
    private static ?string $current = null;

    public static function run(string $name): string
    {
        self::$current = $name;
        usleep(1000);
        return self::$current;
    }
}

function run(): void
{
    $scheduler = new \Scheduler();
    $first = $scheduler->spawn(fn () => Tenant::run('acme'), name: 'first');
    $second = $scheduler->spawn(fn () => Tenant::run('globex'), name: 'second');
    echo $first->await(), ' ', $second->await(), "\n";
}

var_dump(Isolation::races());
run();
print_r($races = Isolation::races());
eval($races[0]['fix']);
run();
var_dump(Isolation::races() === $races);
?>
--EXPECTF--
array(0) {
}
globex globex
Array
(
    [0] => Array
        (
            [name] => App\Tenant::$current
            [tasks] => Array
                (
                    [0] => first
                    [1] => second
                )

            [sites] => Array
                (
                    [0] => %sreport.php:12
                    [1] => %sreport.php:12
                    [2] => %sreport.php:14
                )

            [wait] => usleep() at %sreport.php:13
            [fix] => \Scheduler\Isolation::properties(\App\Tenant::class, 'current');
        )

)
acme globex
bool(true)
