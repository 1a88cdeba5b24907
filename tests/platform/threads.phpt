--TEST--
Threads run schedulers at once, with MySQL too, and a signal wakes its waiters on every one
--EXTENSIONS--
openssl
posix
--SKIPIF--
<?php
require __DIR__ . '/support/servers.php';
skipWithoutCommand('cc');
if (!PHP_ZTS || embeddedPhp() === null) {
    exit('skip needs a thread-safe PHP with the embed SAPI');
}
?>
--FILE--
<?php
require __DIR__ . '/support/servers.php';

$server = new LoopbackServer();
putenv('SERVER_URL=' . $server->url(''));
$script = temporaryFile('<?php $page = ' . var_export(__DIR__ . '/support/page.php', true) . ';' . <<<'PHP'
    ob_start();
    require $page;

    // Each thread has a task waiting before any passes the barrier. The one that can make a folder sends the signal.
    // It is none of those that PHP itself takes whenever a thread starts a request.
    $waiter = $scheduler->spawn(fn () => $scheduler->waitSignal(40));
    $scheduler->yield();
    $round = count(glob(getenv('ROUNDS') . '/*'));
    inTask(fn () => file_get_contents(getenv('SERVER_URL') . "/barrier/waiting{$round}/4/x"));
    if (@mkdir(getenv('ROUNDS') . "/{$round}")) {
        posix_kill(getmypid(), 40);
    }
    echo rtrim(ob_get_clean()) . ', signal ' . outcome(fn () => $waiter->await(10.0)) . "\n";
    PHP);
mkdir($rounds = temporaryFile() . '.rounds');
putenv("ROUNDS={$rounds}");
ob_start();
showEmbedded(1, 4, $script);
show('lines', array_count_values(explode("\n", trim(ob_get_clean()))));
array_map(rmdir(...), [...glob("{$rounds}/*"), $rounds]);
?>
--EXPECT--
lines: {ok, signal 40: 12, exit status: 0: 1}
