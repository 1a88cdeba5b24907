--TEST--
Isolation holds in loops that are hot enough for the JIT, and through Reflection
--FILE--
<?php
use Scheduler\Isolation;

require __DIR__ . '/../support/serial.php';

final class Tally
{
    private static int $all = 0;
    private float $own = 0;

    public function count(int $step): array
    {
        global $total;
        static $calls = 0;
        for ($i = 0; $i < 3000; $i++) {
            self::$all += $step;
            $this->own += $step;
            $total += $step;
            $calls++;
            if ($i % 7 === 0) {
                pause();
            }
        }
        return [(new ReflectionProperty(self::class, 'all'))->getValue(), (int) $this->own, $total, $calls];
    }
}
$total = 0;
$tally = new Tally();
show('before', $tally->count(1));
Isolation::properties($tally, 'all', 'own');
Isolation::globals('total');
Isolation::statics('Tally::count', 'calls');
show('tasks', (new Scheduler())->all([
    fn () => $tally->count(2),
    function () use ($tally) { (new ReflectionProperty(Tally::class, 'all'))->setValue(null, 1); return $tally->count(3); },
]));
show('after', $tally->count(0));
?>
--EXPECT--
before: [3000, 3000, 3000, 3000]
tasks: [[9000, 9000, 9000, 6000], [9001, 12000, 12000, 6000]]
after: [3000, 3000, 3000, 6000]
