--TEST--
fiber_scheduler.stall_ms logs the task and the line that hold the loop
--INI--
fiber_scheduler.stall_ms=100
--FILE--
<?php
require __DIR__ . '/../support/core.php';

function stallLog(Scheduler $scheduler, callable $body): string
{
    return logOf(fn () => $scheduler->spawn($body, name: 'hog')->await());
}

$site = site(1);
$log = stallLog(new Scheduler(), function () { for ($end = hrtime(true) + 600_000_000; hrtime(true) < $end;); });
showMentions('a CPU loop', $log, 'fiber_scheduler: ', 'hog', $site);
show('entries', substr_count($log, 'fiber_scheduler: '));

$site = site(3);
$log = stallLog(new Scheduler(hooks: false), function () use (&$slept) {
    $start = hrtime(true);
    usleep(600_000);
    $slept = hrtime(true) - $start;
});
showMentions('a blocking call', $log, 'fiber_scheduler: ', 'hog', $site);
show('the call was not cut short', $slept >= 600_000_000);
?>
--EXPECT--
a CPU loop: complete
entries: 1
a blocking call: complete
the call was not cut short: true
