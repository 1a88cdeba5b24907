--TEST--
Random programs on one SQL connection, pooled or not, give what their own code would in serial
--EXTENSIONS--
mysqli
pdo_mysql
pdo_pgsql
pgsql
--FILE--
<?php
require __DIR__ . '/support/hooks.php';
require __DIR__ . '/support/SessionModel.php';

// For a wider search: MODEL_SEEDS=100-999
$seeds = range(...array_map(intval(...), explode('-', getenv('MODEL_SEEDS') ?: '1-3')));
ini_set('fiber_scheduler.cancel_ms', '30000');
ini_set('error_log', temporaryFile());
foreach (SQL_CLIENTS as $client) {
    foreach ($client === 'pgsql' ? [1] : [1, 2, 8] as $max) {
        $failed = 0;
        foreach ($seeds as $seed) {
            $faults = (new SessionModel($client, $max, $seed))->run();
            if ($faults !== [] && ++$failed <= 3) {
                echo "seed {$seed}: ", implode("\n  ", array_slice($faults, 0, 3)), "\n";
            }
        }
        echo "{$client}, {$max} at most: {$failed} failed\n";
    }
}
?>
--EXPECT--
PDO MySQL, 1 at most: 0 failed
PDO MySQL, 2 at most: 0 failed
PDO MySQL, 8 at most: 0 failed
mysqli, 1 at most: 0 failed
mysqli, 2 at most: 0 failed
mysqli, 8 at most: 0 failed
PDO pgsql, 1 at most: 0 failed
PDO pgsql, 2 at most: 0 failed
PDO pgsql, 8 at most: 0 failed
pgsql, 1 at most: 0 failed
