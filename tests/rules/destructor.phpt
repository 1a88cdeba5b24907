--TEST--
Advice lets a library's destructor park on every PHP version, but not in the collector or a signal handler
--EXTENSIONS--
pcntl
posix
--SKIPIF--
<?php require __DIR__ . '/rules.inc'; skipWithoutDevBuild(); ?>
--FILE--
<?php
require __DIR__ . '/rules.inc';

useRules(<<<'PHP'
    $rules->class('Shop\Pending')->around('__destruct', fn (Call $call) => \Scheduler\Internal\Seam::parking($call->proceed(...)));
    PHP);
$library = temporaryFile(<<<'PHP'
    <?php
    namespace Shop;
    class Pending {
        public $cycle;
        function __construct(private int $microseconds) {}
        static function make(int $microseconds = 1000) { return new self($microseconds); }
        function __destruct() { usleep($this->microseconds); }
    }
    PHP);
runWith($library, <<<'PHP'
    require LIBRARY;
    use Shop\Pending;
    $cases = [
        'an unused result' => function () { Pending::make(); },
        'unset' => function () { $pending = Pending::make(); unset($pending); },
        'a local' => function () { (function () { $pending = Pending::make(); })(); },
        'the collector' => function () {
            $pending = Pending::make();
            $pending->cycle = $pending;
            unset($pending);
            gc_collect_cycles();
        },
        'a signal handler' => function () {
            pcntl_signal(SIGUSR1, function () { Pending::make(); });
            posix_kill(getmypid(), SIGUSR1);
            pcntl_signal_dispatch();
        },
    ];
    foreach ($cases as $label => $case) {
        $order = [];
        $s->all([
            function () use ($case, &$order) { $case(); $order[] = 'blocked'; },
            function () use (&$order) { gc_collect_cycles(); $order[] = 'parked'; },
        ]);
        echo "$label: $order[0]\n";
    }
    try {
        $s->timeout(0.01, function () { Pending::make(60_000_000); });
    } catch (Scheduler\TimeoutException) {
        echo "cut\n";
    }
    $s->spawn(function () {
        try { Pending::make(60_000_000); } finally { echo "unwound\n"; }
    });
    $s->all([fn () => exit("exit\n")]);
    PHP, 'error_log=/dev/null');
?>
--EXPECT--
an unused result: parked
unset: parked
a local: parked
the collector: blocked
a signal handler: blocked
cut
exit
unwound
