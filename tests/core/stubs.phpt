--TEST--
The stubs match the extension's classes
--FILE--
<?php
require __DIR__ . '/../support/core.php';

require __DIR__ . '/stubs.inc';

// The stubs can only be loaded by a PHP without the extension.
$code = 'require $argv[1]; echo implode("\n", stubSignatures());';
$process = proc_open([PHP_BINARY, '-n', '-r', $code, __DIR__ . '/stubs.inc'], [1 => ['pipe', 'w']], $pipes);
$stubs = explode("\n", stream_get_contents($pipes[1]));
show('stubs load', proc_close($process) === 0);

$extension = new ReflectionExtension('fiber_scheduler');
$real = signatures($extension->getClassNames());
foreach (array_diff($real, $stubs) as $line) {
    echo "only in the extension: $line\n";
}
foreach (array_diff($stubs, $real) as $line) {
    echo "only in the stubs: $line\n";
}
show('compared Scheduler', in_array('Scheduler::yield(): void', $real, true));
show('functions', array_keys($extension->getFunctions()));
?>
--EXPECT--
stubs load: true
compared Scheduler: true
functions: []
