--TEST--
An FTP connection's directory, unfinished transfer and local stream are safe from other tasks
--EXTENSIONS--
ftp
openssl
sockets
--FILE--
<?php
require __DIR__ . '/support/ftp.php';

$server = new LoopbackServer();
$scheduler = new Scheduler();
$port = $server->port('ftp');
$each = fn (int $count, Closure $job) => $scheduler->all(array_map(fn (int $n) => fn () => $job("t{$n}"), range(1, $count)), PATIENCE);

show('eight connections overlap', $each(8, fn (string $token) => download(connectFtp($port), "/barrier/eight/8/{$token}")));

$ftp = connectFtp($port);
$each(3, fn (string $token) => [ftp_chdir($ftp, "/dir-{$token}"), ftp_put($ftp, 'a', temporaryFile($token)), ftp_put($ftp, 'b', temporaryFile($token))]);
show('a directory lasts through the calls that follow', $each(3, fn (string $token) => download($ftp, "/dir-{$token}/b")));

section('stopped between the steps of a transfer');
$ftp = connectFtp($port);
$isBetween = false;
$stopped = $scheduler->spawn(function () use ($ftp, &$isBetween) {
    downloadInSteps($ftp, '/echo/stale', function () use (&$isBetween) {
        $isBetween = true;
        sleep(600);
    });
});
runUntil($scheduler, 'it is between steps', function () use (&$isBetween) { return $isBetween; });
$next = $scheduler->spawn(fn () => @ftp_raw($ftp, 'NOOP'));
letTasksPark($scheduler);
show('the next task waits', !$next->isDone());
$stopped->cancel();
show('and gets no stale reply', [resultOf($stopped), resultOf($next)]);

section('each step under a deadline of its own');
$ftp = connectFtp($port);
$file = fopen('php://memory', 'w+');
$status = $scheduler->timeout(PATIENCE, fn () => @ftp_nb_fget($ftp, $file, '/bytes/10000'));
while ($status === FTP_MOREDATA) {
    $status = $scheduler->timeout(PATIENCE, fn () => @ftp_nb_continue($ftp));
}
show('finished', [$status === FTP_FINISHED, ftell($file)]);

section('closing the local stream');
$latch = new ServerLatch($server);
$parked = $scheduler->spawn(fn () => ftp_fget($ftp, $file, $latch->path('stale', 'stall-midway')));
runUntilHeld($scheduler, $latch, $parked);
inTask(fn () => fclose($file));
$latch->open();
show('during a call', [resultOf($parked), @ftp_raw($ftp, 'NOOP')]);
show('between steps', inTask(function () use ($port) {
    [$ftp, $file] = [connectFtp($port), fopen('php://memory', 'w+')];

    return [@ftp_nb_fget($ftp, $file, '/bytes/10000') === FTP_MOREDATA, fclose($file), ftp_nb_continue($ftp) === FTP_FAILED];
}));
?>
--EXPECT--
eight connections overlap: ["t1", "t2", "t3", "t4", "t5", "t6", "t7", "t8"]
a directory lasts through the calls that follow: ["t1", "t2", "t3"]
-- stopped between the steps of a transfer
the next task waits: true
and gets no stale reply: ["throws CancelledError", "null"]
-- each step under a deadline of its own
finished: [true, 10000]
-- closing the local stream
during a call: ["throws ClosedException", null]
between steps: [true, true, true]
