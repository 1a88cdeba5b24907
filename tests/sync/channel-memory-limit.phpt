--TEST--
What a channel buffers counts against memory_limit
--FILE--
<?php
require __DIR__ . '/../support/core.php';

[$channel, $before] = [new Scheduler\Channel(PHP_INT_MAX), memory_get_usage()];
for ($number = 0; $number < 10_000; $number++) {
    $channel->send($number);
}
show('counted', (memory_get_usage() - $before) >= (10_000 * 16));
$channel->close();
show('in order', iterator_to_array($channel) === range(0, 9_999));
unset($channel);
show('given back', (memory_get_usage() - $before) < 20_000);

showPhpRun(<<<'PHP'
    ini_set('memory_limit', '4M');
    $channel = new Scheduler\Channel(PHP_INT_MAX);
    register_shutdown_function(fn() => ini_set('memory_limit', '-1') && show('first item at shutdown', $channel->receive()));
    (new Scheduler())->all([function () use ($channel) {
        for ($number = 0; $number < 1_000_000; $number++) {
            $channel->send($number);
        }
    }]);
    PHP);
?>
--EXPECTF--
counted: true
in order: true
given back: true

Fatal error: Allowed memory size of 4194304 bytes exhausted %s
%Afirst item at shutdown: 0
exit status: 255
