--TEST--
A proxy's wrappers from LD_PRELOAD still get lookups and connections, however PHP is bound
--EXTENSIONS--
openssl
--SKIPIF--
<?php
require __DIR__ . '/support/platform.php';
skipWithoutCommand('cc');
?>
--FILE--
<?php
require __DIR__ . '/support/platform.php';

$server = new LoopbackServer();
$wrappers = compiledLibrary('neighbour', '-DPROXY');
$script = temporaryFile('<?php require ' . var_export(__DIR__ . '/support/platform.php', true) . ';' . <<<'PHP'
    $get = fn (string $url) => @file_get_contents($url);
    show('outside tasks', $get('http://localhost:1/echo/proxied'));
    show('in tasks', (new Scheduler())->all(array_fill(0, 2, fn () => $get('http://localhost:1/barrier/' . getmypid() . '/2/proxied'))));

    $latch = fopen('php://fd/4', 'r+');
    $task = (new Scheduler())->spawn(fn () => $get('http://held.localhost:1/echo/x'));
    echo inTask(fn () => fgets($latch));
    $task->cancel();
    show('a cancelled lookup', resultOf($task));
    fwrite($latch, 'x');
    echo inTask(fn () => fgets($latch));
    PHP);

foreach (['as built' => PHP_BINARY, 'bound lazily' => lazilyBoundPhp()] as $label => $php) {
    section($label);
    [$wrappersEnd, $scriptsEnd] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
    $command = "LD_PRELOAD={$wrappers} exec " . escapeshellarg($php) . ' ' . getenv('TEST_PHP_EXTRA_ARGS') . " {$script}";
    $variables = ['LATCH' => '3', 'PROXY_PORT' => (string) $server->port(), 'LD_LIBRARY_PATH' => dirname(PHP_BINARY, 2) . '/lib'];
    $process = proc_open($command, [1 => ['pipe', 'w'], 2 => ['redirect', 1], 3 => $wrappersEnd, 4 => $scriptsEnd], $pipes, null, $variables + getenv());
    echo stream_get_contents($pipes[1]);
    show('exit status', proc_close($process));
}
?>
--EXPECT--
-- as built
outside tasks: "proxied"
in tasks: ["proxied", "proxied"]
arrived
a cancelled lookup: "throws CancelledError"
freed by the wrapper
exit status: 0
-- bound lazily
outside tasks: "proxied"
in tasks: ["proxied", "proxied"]
arrived
a cancelled lookup: "throws CancelledError"
freed by the wrapper
exit status: 0
