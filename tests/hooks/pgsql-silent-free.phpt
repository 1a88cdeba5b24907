--TEST--
The round trip that frees a PostgreSQL statement does not outlast a deadline
--EXTENSIONS--
pdo_pgsql
--FILE--
<?php
require __DIR__ . '/support/hooks.php';
require __DIR__ . '/../support/CuttingProxy.php';

$scheduler = new Scheduler();
// The deadline stays ahead until the loop has looked at its timers, which nothing here lets it do.
$free = fn (?PDOStatement &$statement) => $scheduler->timeout(0.01, function () use (&$statement) {
    $statement = null;
});

section('a silent server');
// A proxy in this process cannot answer a call that blocks.
$port = acceptInBackground(fn ($near) => relay($near, connectToLoopback(databasePort('pgsql'))));
foreach (['a statement' => [], 'a cursor' => [PDO::ATTR_CURSOR => PDO::CURSOR_SCROLL]] as $kind => $options) {
    inTask(function () use ($port, $kind, $options, $free) {
        $pdo = new PDO("pgsql:host=127.0.0.1;port={$port};dbname=test;sslmode=disable", 'test', 'test');
        $pdo->beginTransaction();
        ($statement = $pdo->prepare('SELECT 1', $options))->execute();
        $free($statement);
        showMentions("the commit after {$kind}", thrownBy($pdo->commit(...))->getMessage(), 'lost when a deadline');
    });
}

section('a server that answers');
ini_set('fiber_scheduler.cancel_ms', '30000');
inTask(function () use ($free) {
    ($statement = ($pdo = connectPdo('pgsql'))->prepare('SELECT 42'))->execute();
    $free($statement);
    show('still prepared', $pdo->query("SELECT count(*) FROM pg_prepared_statements WHERE statement = 'SELECT 42'")->fetchColumn());
});
?>
--EXPECT--
-- a silent server
the commit after a statement: complete
the commit after a cursor: complete
-- a server that answers
still prepared: 0
