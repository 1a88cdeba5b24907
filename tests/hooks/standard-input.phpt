--TEST--
Reading STDIN parks only its task
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$script = temporaryFile(<<<'PHP'
    <?php
    $scheduler = new Scheduler();
    try {
        $scheduler->timeout(0.01, fn () => fgets(STDIN));
    } catch (Scheduler\TimeoutException) {
        echo "timed out\n";
    }
    $scheduler->all([fn () => print fgets(STDIN), fn () => print "first prompt\n"]);
    $scheduler->all([fn () => print file_get_contents('php://stdin'), fn () => print "second prompt\n"]);
    PHP);
$command = 'exec ' . escapeshellarg(PHP_BINARY) . ' ' . getenv('TEST_PHP_EXTRA_ARGS') . " {$script}";
$process = proc_open($command, [['pipe', 'r'], ['pipe', 'w']], $pipes);
[$input, $output] = $pipes;
echo fgets($output), fgets($output);
fwrite($input, "a line\n");
echo fgets($output), fgets($output);
fwrite($input, "the rest\n");
fclose($input);
echo stream_get_contents($output);
show('exit status', proc_close($process));
?>
--EXPECT--
timed out
first prompt
a line
second prompt
the rest
exit status: 0
