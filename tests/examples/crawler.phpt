--TEST--
The crawler keeps to its limit, requests each page once and drains on SIGTERM
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$listener = stream_socket_server('tcp://127.0.0.1:0');
$start = fn () => startPhp([__DIR__ . '/../../examples/crawler.php', 'http://' . stream_socket_get_name($listener, false), '3']);

/** Takes that many requests before any is answered. */
$accept = function (int $count) use ($listener) {
    $connections = [];
    while ($count-- > 0) {
        $connection = stream_socket_accept($listener, 60);
        $connections[explode(' ', stream_get_line($connection, 4096, "\r\n\r\n"))[1]] = $connection;
    }
    ksort($connections);
    show('requests', [...array_keys($connections), (new Scheduler())->waitReadable($listener, 0.05) ? 'and more' : 'no more']);
    return $connections;
};
$answer = function (array $connections, string ...$links) {
    foreach ($connections as $path => $connection) {
        $status = $path === '/f' ? 404 : 200;
        fwrite($connection, "HTTP/1.0 $status Status\r\n\r\n" . implode(array_map(fn ($link) => "<a href=\"$link\">", $links)));
        fclose($connection);
    }
};
$finish = function ($process, $output) {
    $lines = explode("\n", trim(stream_get_contents($output)));
    sort($lines);
    echo implode("\n", $lines), "\n";
    show('exit status', proc_close($process));
};
$links = ['/a', '/b#top', '/c', '/d', '/e', '/f', 'mailto:nobody'];

[$process, $output] = $start();
$answer($accept(1), ...$links);
$answer($accept(3), '/', '/a');
$answer($accept(3));
$finish($process, $output);

section('SIGTERM');
[$process, $output] = $start();
$answer($accept(1), ...$links);
$inHand = $accept(3);
proc_terminate($process);
echo fgets($output), fgets($output);
$answer($inHand);
$finish($process, $output);
?>
--EXPECT--
requests: ["/", "no more"]
requests: ["/a", "/b", "/c", "no more"]
requests: ["/d", "/e", "/f", "no more"]
/ has 6 links
/a has 2 links
/b has 2 links
/c has 2 links
/d has 0 links
/e has 0 links
/f failed
Requested 7 of 7 known pages
exit status: 0
-- SIGTERM
requests: ["/", "no more"]
requests: ["/a", "/b", "/c", "no more"]
/ has 6 links
Finishing the pages in hand
/a has 0 links
/b has 0 links
/c has 0 links
Requested 4 of 7 known pages
exit status: 0
