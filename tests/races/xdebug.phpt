--TEST--
The finder and Xdebug's coverage both see the instructions that they share
--SKIPIF--
<?php
is_file(ini_get('extension_dir') . '/xdebug.so') || exit('skip this PHP has no Xdebug');
?>
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$script = temporaryFile('<?php
    xdebug_start_code_coverage();
    require ' . var_export(__DIR__ . '/variables.inc', true) . ';
    echo "covered: ", json_encode(xdebug_get_code_coverage()[' . var_export(__DIR__ . '/races.inc', true) . ']);
');
$load = extension_loaded('xdebug') ? [] : ['-d', 'zend_extension=xdebug'];
[$process, $output] = startPhp([...$load, '-d', 'xdebug.mode=develop,coverage', '-d', 'fiber_scheduler.races=1', $script]);
[$reports, $covered] = explode('covered: ', stream_get_contents($output));
show('the same reports', $reports === file_get_contents(__DIR__ . '/variables.txt'));
// The lines of check() and pause().
show('not covered', array_diff([8, 9, 10, 11, 12, 17], array_keys(json_decode($covered, true))));
?>
--EXPECT--
the same reports: true
not covered: []
