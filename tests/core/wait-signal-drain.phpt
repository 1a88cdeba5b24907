--TEST--
SIGTERM while workers are busy drains them and exits with 0
--EXTENSIONS--
pcntl
posix
--FILE--
<?php
require __DIR__ . '/../support/core.php';

showPhpRun(<<<'PHP'
    $scheduler = new Scheduler();
    $jobs = new Scheduler\Channel(10);
    $scheduler->spawn(function () use ($scheduler, $jobs) {
        $scheduler->waitSignal(SIGTERM);
        $jobs->close();
    });
    $queued = $done = 0;
    foreach (range(1, 4) as $worker) {
        $scheduler->spawn(function () use ($scheduler, $jobs, &$done) {
            foreach ($jobs as $job) {
                $scheduler->yield();
                if (++$done === 50) {
                    posix_kill(getmypid(), SIGTERM);
                }
            }
        });
    }
    try {
        for (;; $queued++) {
            $jobs->send('job');
        }
    } catch (Scheduler\ClosedException) {
        $scheduler->run();
    }
    show('every queued job was done', $done === $queued);
    PHP);
?>
--EXPECT--
every queued job was done: true
exit status: 0
