--TEST--
Stat, directory and other calls that take a path park on a URL
--EXTENSIONS--
openssl
pcntl
sockets
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$server = new LoopbackServer();
$scheduler = new Scheduler();
$on = fn (Closure $call, string $route = 'stall') => new BlockingCall(
    latch: fn () => new ServerLatch($server),
    call: fn ($client, ServerLatch $latch, string $token) => $call($server->ftpUrl($latch->path($token, $route)), $token),
);
$calls = [
    'filesize' => $on(fn (string $url, string $token) => filesize($url) === strlen($token) ? $token : false),
    'scandir' => $on(fn (string $url) => scandir($url)[0]),
    'readdir, with no handle' => $on(fn (string $url) => opendir($url) ? readdir() : false, 'stall-midway'),
    'Directory' => $on(fn (string $url) => dir($url)->read(), 'stall-midway'),
    'FilesystemIterator' => $on(fn (string $url) => (new FilesystemIterator($url))->getFilename()),
    'file_put_contents' => $on(fn (string $url, string $token) => file_put_contents($url, $token, FILE_APPEND) ? file_get_contents($url) : false),
];
showEndings($calls);
showContract($calls);

$meeting = fn (string $text) => $server->ftpUrl('/barrier/' . uniqueName() . '/2/' . rawurlencode($text));
$others = [
    'file_exists' => file_exists(...),
    'is_dir' => fn (string $url) => !is_dir($url),
    'stat' => fn (string $url) => stat($url)['size'] === 4,
    'unlink' => unlink(...),
    'rename' => fn (string $url) => rename($url, $url),
    'mkdir' => mkdir(...),
    'rmdir' => rmdir(...),
    'an SplFileInfo as the path' => fn (string $url) => is_file(new SplFileInfo($url)),
    'SplFileInfo::getSize' => fn (string $url) => (new SplFileInfo($url))->getSize() === 4,
];
foreach ($others as $name => $call) {
    $url = $meeting('text');
    show($name, $scheduler->all([fn () => $call($url), fn () => $call($url)], PATIENCE));
}

section('foreach over a listing that is still arriving');
$latch = new ServerLatch($server);
$list = function () use ($server, $latch) {
    // PHP warns that it cannot rewind the listing.
    set_error_handler(fn () => true);
    $names = [];
    foreach (new DirectoryIterator($server->ftpUrl($latch->path(rawurlencode("a\r\nb\r\nlast-one"), 'stall-midway'))) as $entry) {
        $names[] = $entry->getFilename();
    }

    return end($names);
};
runUntilHeld($scheduler, $latch, $first = $scheduler->spawn($list), $second = $scheduler->spawn($list));
$second->cancel();
show('cancelled', resultOf($second));
$latch->open();
show('whole', resultOf($first));

section('closing a directory under a read');
$latch = new ServerLatch($server);
$directory = dir($server->ftpUrl($latch->path('entry', 'stall-midway')));
runUntilHeld($scheduler, $latch, $reader = $scheduler->spawn(fn () => readdir($directory->handle)));
inTask($directory->close(...));
show('the reader', resultOf($reader));

section('a stat that ends after the cache was cleared');
$latch = new ServerLatch($server);
$url = $server->ftpUrl($latch->path('text'));
runUntilHeld($scheduler, $latch, $stat = $scheduler->spawn(fn () => filesize($url)));
clearstatcache();
$latch->open();
$stat->await(PATIENCE);
$asked = $latch->arrived();
show('is not cached', [filesize($url), $latch->arrived() > $asked]);

showParity([
    'a missing file' => fn () => stat($server->ftpUrl('/missing')),
    'a missing directory' => fn () => scandir($server->ftpUrl('/missing')),
    'a refused unlink' => fn () => unlink($server->ftpUrl('/missing')),
    'a constructor that throws' => fn () => new DirectoryIterator($server->ftpUrl('/missing')),
    'a stat that throws' => fn () => (new SplFileInfo($server->ftpUrl('/missing')))->getSize(),
    'no stat over HTTP' => fn () => file_exists($server->url('/echo/x')),
]);
?>
--EXPECT--
endings: [exit()] [fatal error] [uncaught exception] [exit() outside tasks]
filesize: overlap cancel deadline
scandir: overlap cancel deadline
readdir, with no handle: overlap cancel deadline
Directory: overlap cancel deadline
FilesystemIterator: overlap cancel deadline
file_put_contents: overlap cancel deadline
file_exists: [true, true]
is_dir: [true, true]
stat: [true, true]
unlink: [true, true]
rename: [true, true]
mkdir: [true, true]
rmdir: [true, true]
an SplFileInfo as the path: [true, true]
SplFileInfo::getSize: [true, true]
-- foreach over a listing that is still arriving
cancelled: "throws CancelledError"
whole: "\"last-one\""
-- closing a directory under a read
the reader: "throws ClosedException"
-- a stat that ends after the cache was cleared
is not cached: [4, true]
same as in plain PHP: 6 of 6
