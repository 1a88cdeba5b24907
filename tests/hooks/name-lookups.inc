<?php
require __DIR__ . '/support/hooks.php';
require __DIR__ . '/support/NameServer.php';

$server = new LoopbackServer();
$names = new NameServer();
$scheduler = new Scheduler();
$serving = $scheduler->spawn(fn () => $names->serve($scheduler));

$port = $server->port();
$lookups = [
    'gethostbyname' => fn (string $host) => gethostbyname($host) === '127.0.0.1',
    'gethostbynamel' => fn (string $host) => gethostbynamel($host) === ['127.0.0.1'],
    'stream_socket_client' => fn (string $host) => is_resource(stream_socket_client("tcp://{$host}:{$port}")),
    'file_get_contents' => fn (string $host) => file_get_contents("http://{$host}:{$port}/echo/x") === 'x',
    'socket_connect' => fn (string $host) => socket_connect(socket_create(AF_INET, SOCK_STREAM, 0), $host, $port),
    'socket_addrinfo_lookup' => fn (string $host) => socket_addrinfo_lookup($host) !== false,
    'curl_exec' => fn (string $host) => curl_exec(curlHandle("http://{$host}:{$port}/echo/x")) === 'x',
];
foreach ($lookups as $name => $lookup) {
    $names->close();
    $tasks = array_map(fn () => $scheduler->spawn(fn () => $lookup(strtr(uniqueName(), '_', '-') . '.test')), [1, 2, 3]);
    runUntilHeld($scheduler, $names, ...$tasks);
    $tasks[0]->cancel();
    echo "{$name}: ", resultOf($tasks[0]);
    $names->open();
    echo ', ', resultOf($tasks[1]), ', ', resultOf($tasks[2]), "\n";
}

section('a name that does not exist');
show('gethostbyname', inTask(fn () => gethostbyname('missing.test')));
show('gethostbynamel', inTask(fn () => gethostbynamel('missing.test')));
showMentions('stream_socket_client', inTask(fn () => observe(fn () => stream_socket_client('tcp://missing.test:1'))), 'getaddrinfo for missing.test failed');

section('a burst of lookups');
$names->close();
$tasks = array_map(fn (int $number) => $scheduler->spawn(fn () => gethostbyname("host{$number}.test")), range(1, 200));
runUntilHeld($scheduler, $names, ...array_slice($tasks, 0, 2));
show('fewer threads than lookups', count(glob('/proc/self/task/*')) < 100);
$names->open();
show('answers', array_count_values(array_map(resultOf(...), $tasks)));

section('a forked child has threads of its own');
if (($child = pcntl_fork()) === 0) {
    show('child', inTask(fn () => gethostbyname('child.test')));
    // The parent's temporary files and server must outlive this process.
    posix_kill(getmypid(), SIGKILL);
}
runUntil($scheduler, 'the child ends', fn () => pcntl_waitpid($child, $status, WNOHANG) === $child);
show('parent', inTask(fn () => gethostbyname('parent.test')));

section('exit() during a lookup');
$names->close();
runUntilHeld($scheduler, $names, $scheduler->spawn(fn () => gethostbyname('unanswered.test')));
ini_set('error_log', '/dev/null');
inTask(fn () => exit(3));
