--TEST--
A hooked call that could wait lets others run, though it need not wait
--EXTENSIONS--
pdo_mysql
--INI--
fiber_scheduler.races=1
--FILE--
<?php
require __DIR__ . '/races.inc';
require __DIR__ . '/../support/core.php';
require __DIR__ . '/../support/databases.php';

function around(string $name, callable $call): void
{
    check($name, function () use ($name, $call) {
        $GLOBALS[$name] = 'own';
        $call();
        return $GLOBALS[$name];
    }, fn () => $GLOBALS[$name] = 'other');
    $races = Scheduler\Isolation::races();
    echo '  ', strtok(end($races)['wait'], ' '), "\n";
}

[$near, $far] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
$pdo = connectPdo('mysql');
around('write', fn () => fwrite($near, "one\ntwo\n"));
around('ready', fn () => fgets($far));
around('buffered', fn () => fgets($far));
around('instant', fn () => usleep(0));
around('query', fn () => $pdo->query('SELECT 1'));
?>
--EXPECT--
write: $write
  fwrite()
ready: $ready
  fgets()
buffered: $buffered
  fgets()
instant: $instant
  usleep()
query: $query
  PDO::query()
