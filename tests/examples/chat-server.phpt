--TEST--
examples/chat-server.php relays lines, drops a member who does not read, and says goodbye on SIGTERM
--FILE--
<?php
require __DIR__ . '/../support/core.php';

[$process, $output] = startPhp([__DIR__ . '/../../examples/chat-server.php', '127.0.0.1:0']);
// Also if this test fails.
register_shutdown_function(fn() => is_resource($process) && proc_terminate($process, 9));
$address = trim(substr(fgets($output), strlen('Listening on ')));
$join = function () use ($address) {
    $client = stream_socket_client("tcp://{$address}");
    echo fgets($client);
    return $client;
};

$first = $join();
$second = $join();
echo 'first hears ', fgets($first);
fwrite($first, "hello\r\nare you ");
echo 'second hears ', fgets($second);
fwrite($second, "hi\n");
echo 'first hears ', fgets($first);
fwrite($first, "there?\n");
echo 'second hears ', fgets($second);

section('a member hangs up');
fclose($join());
echo fgets($first), fgets($first), fgets($second), fgets($second);

section('a member stops reading');
$deaf = $join();
echo fgets($first), fgets($second);
$text = str_repeat('x', 4000) . "\n";
do {
    fwrite($first, $text);
    $heard = fgets($second);
} while ($heard === "guest1: {$text}");
echo $heard, fgets($first);

section('SIGTERM');
proc_terminate($process);
echo stream_get_contents($first), str_replace("guest1: {$text}", '', stream_get_contents($second));
echo stream_get_contents($output);
show('exit status', proc_close($process));
--EXPECT--
* guest1 joined
* guest2 joined
first hears * guest2 joined
second hears guest1: hello
first hears guest2: hi
second hears guest1: are you there?
-- a member hangs up
* guest3 joined
* guest3 joined
* guest3 left
* guest3 joined
* guest3 left
-- a member stops reading
* guest4 joined
* guest4 joined
* guest4 joined
* guest4 left
* guest4 left
-- SIGTERM
* the server is closing
* the server is closing
exit status: 0
