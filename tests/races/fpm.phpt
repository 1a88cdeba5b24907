--TEST--
Each FPM request has its own races and its own list of ignored ones
--SKIPIF--
<?php require __DIR__ . '/../support/skip.php'; skipWithoutFpm(); ?>
--FILE--
<?php
require __DIR__ . '/../support/Fpm.php';

$fpm = new Fpm(settings: ['fiber_scheduler.races' => 1, 'opcache.file_update_protection' => 0]);
$script = $fpm->script('
    final class Tenant { public static $current; public $user; }
    function job($me, $tenant) { static $kept; Tenant::$current = $tenant->user = $kept = $me; usleep(1); return [Tenant::$current, $tenant->user, $kept]; }
    isset($_GET["ignore"]) && Scheduler\Isolation::ignoreRaces("Tenant::*");
    $tenant = new Tenant();
    isset($_GET["serial"]) ? job(1, $tenant) : (new Scheduler())->all([fn () => job(1, $tenant), fn () => job(2, $tenant)]);
    echo implode(" ", array_column(Scheduler\Isolation::races(), "name"));
');
foreach ([[], ['serial' => 1], ['ignore' => 1], []] as $query) {
    echo '[', $fpm->get($script, $query), "]\n";
}
var_dump($fpm->workerDeaths());
?>
--EXPECT--
[Tenant::$current Tenant::$user job()::$kept]
[]
[job()::$kept]
[Tenant::$current Tenant::$user job()::$kept]
array(0) {
}
