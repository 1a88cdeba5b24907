--TEST--
A script that ran one task ends cleanly, every time
--FILE--
<?php
require __DIR__ . '/../support/core.php';

// What C code leaves unset holds whatever was on the stack, which differs from one process to the next.
$script = temporaryFile('<?php (new Scheduler())->all([fn () => usleep(1000)]); echo "done";');
$endings = [];
for ($run = 0; $run < 20; $run++) {
    [$process, $output] = startPhp([$script]);
    $endings[] = stream_get_contents($output) . ', status ' . proc_close($process);
}
show('endings', array_values(array_unique($endings)));
?>
--EXPECT--
endings: ["done, status 0"]
