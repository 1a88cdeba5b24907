--TEST--
However a task is stopped, the next php-fpm request finds its persistent connection clean
--EXTENSIONS--
mysqli
pdo_mysql
pdo_pgsql
pgsql
redis
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipWithoutFpm();
?>
--FILE--
<?php
require __DIR__ . '/support/hooks.php';
require __DIR__ . '/../support/Fpm.php';

$log = temporaryFile();
$fpm = new Fpm(1, ['error_log' => $log, 'log_errors' => 1, 'display_errors' => 0, 'memory_limit' => '32M']);
$script = $fpm->script('require ' . var_export(__DIR__ . '/support/hooks.php', true) . ';' . <<<'PHP'
    ['client' => $name, 'ending' => $ending, 'lock' => $lock, 'table' => $table] = $_GET;
    // Its check on reuse would hide a MULTI.
    ini_set('redis.pconnect.echo_check_liveness', '0');
    $connect = function () use ($name) {
        $name === 'Redis' && ($redis = new Redis())->pconnect('127.0.0.1', databasePort('redis'));

        return $redis ?? SqlClient::connect($name, persistent: true);
    };
    if ($ending === 'none') {
        $db = $connect();
        $name === 'Redis' && connectRedis()->incr($table);
        exit(describe($name === 'Redis' ? $db->multi()->get("{$table}:half")->exec() : $db->names($table)));
    }

    [$scheduler, $ready] = [new Scheduler(), new Scheduler\Deferred()];
    $task = $scheduler->spawn(function () use ($connect, $ready, $name, $lock, $table) {
        $db = $connect();
        $_GET['keeps'] && $GLOBALS['kept'] = $db;
        if ($name === 'Redis') {
            $db->watch($table);
            $db->multi()->set("{$table}:half", 1);
        } else {
            $db->run($db->locking((int) $lock));
            $db->run('BEGIN');
            $db->insert($table, 'half');
            $unread = $db->send("SELECT 'stale'");
        }
        $ready->resolve();
        sleep(3600);
    });
    $ready->await();
    $fillHeap = function () {
        for ($list = []; true; $list[] = str_repeat('x', 4000) . count($list));
    };
    inTask(fn () => match ($ending) {
        'cancel' => [$task->cancel(), resultOf($task)],
        'deadline' => outcome(fn () => $scheduler->run(0.001)),
        'exit' => exit,
        'fatal' => eval('function strlen() {}'),
        'memory' => $fillHeap(),
        'hang-up' => array_map(fn () => [print str_repeat(' ', 1 << 16), flush()], range(1, 1000)),
        'shutdown-fatal' => register_shutdown_function(fn () => eval('function strlen() {}')),
        'shutdown-memory' => register_shutdown_function($fillHeap),
        'return' => null,
    });
    PHP);

$endings = ['cancel', 'deadline', 'exit', 'fatal', 'memory', 'hang-up', 'shutdown-fatal', 'shutdown-memory', 'return'];
foreach ([...SQL_CLIENTS, 'Redis'] as $name) {
    $observer = $name === 'Redis' ? null : SqlClient::connect($name);
    $common = ['client' => $name, 'table' => $observer?->newTable() ?? uniqueName()];
    $faults = [];
    foreach ($endings as $ending) {
        foreach ([0, 1] as $keeps) {
            file_put_contents($log, '');
            $query = $common + ['lock' => random_int(1, 1 << 30), 'keeps' => $keeps];
            $first = $fpm->send($script, $query + ['ending' => $ending]);
            $ending === 'hang-up' ? $first->abort() : $first->body();
            // It opens no connection, which would reset mysqli's.
            $fpm->get($fpm->script(''));
            $release = outcome(fn () => runUntil(new Scheduler(), 'it is free', fn () => !$observer?->isLocked($query['lock'])));
            $seen = [$release, $fpm->get($script, $query + ['ending' => 'none']), substr_count(file_get_contents($log), 'PHP ')];
            if ($seen !== ['null', $observer ? '[]' : '[false]', preg_match('/fatal|memory/', $ending)]) {
                $faults["{$ending} {$keeps}"] = [...$seen, file_get_contents($log)];
            }
        }
    }
    show($name, $faults);
}
show('worker deaths', $fpm->workerDeaths());
?>
--EXPECT--
PDO MySQL: []
mysqli: []
PDO pgsql: []
pgsql: []
Redis: []
worker deaths: []
