--TEST--
A command inherits the descriptors of its own task and of the code outside tasks, and none of other tasks
--EXTENSIONS--
curl
sockets
--INI--
sendmail_path=sh {PWD}/support/list-descriptors.sh
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

putenv('FD_LIST=' . ($list = temporaryFile()));
$command = 'ls -l /proc/$$/fd >$FD_LIST';
$starters = [
    'exec' => fn () => exec($command),
    'shell_exec' => fn () => shell_exec($command),
    'popen' => fn () => pclose(popen($command, 'w')),
    'proc_open' => fn () => proc_close(proc_open($command, [], $pipes)),
    'proc_open, with no shell' => fn () => proc_close(proc_open(['sh', '-c', $command], [], $pipes)),
    'mail' => fn () => mail('nobody@localhost', 'subject', 'text'),
];
$inherited = function (Closure $start) use ($list): array {
    $start();
    preg_match_all('/-> (.*)/', file_get_contents($list), $targets);

    return $targets[1];
};
$targets = fn () => array_map(fn (string $link) => @readlink($link), glob('/proc/self/fd/*'));

$server = new LoopbackServer();
$scheduler = new Scheduler();
$outside = fopen($outsidePath = temporaryFile(), 'r');
$scheduler->timeout(PATIENCE, fn () => $server->arrived('start'));
$scheduler->sleep(0.001);
$before = $targets();
$resume = new Scheduler\Deferred();
$owner = $scheduler->spawn(function () use ($server, $resume, $inherited, $starters, &$path, &$kept) {
    $kept = fopen($path = temporaryFile(), 'r');
    $listener = stream_socket_server('tcp://127.0.0.1:0');
    $held = [tmpfile(), fsockopen('127.0.0.1', portOf($listener)), stream_socket_accept($listener), blockingPair()];
    $held[] = socket_create(AF_INET, SOCK_DGRAM, 0);
    $held[] = proc_open('cat', [['pipe', 'r'], ['pipe', 'w']], $pipes);
    curl_exec($held[] = curlHandle($server->url('/echo/x')));
    $path = [$path];
    $resume->await();

    return in_array($path[0], $inherited($starters['exec']), true);
});
runUntil($scheduler, 'all is open', function () use (&$path) {
    return is_array($path);
});
$others = array_filter(array_diff($targets(), $before));
show('the other task has opened enough', count($others) >= 9);

foreach ($starters as $name => $start) {
    show($name, inTask(function () use ($inherited, $start, $others, $outsidePath) {
        $own = fopen($ownPath = temporaryFile(), 'r');
        $got = $inherited($start);

        return [
            'own' => in_array($ownPath, $got, true),
            'outside' => in_array($outsidePath, $got, true),
            'others' => array_values(array_intersect($others, $got)),
        ];
    }));
}
show('outside tasks', array_values(array_intersect($others, $inherited($starters['exec']))));
$resume->resolve();
show('its own task afterwards', $owner->await(PATIENCE));
show('once its task has ended', in_array($path[0], $inherited($starters['exec']), true));
?>
--EXPECT--
the other task has opened enough: true
exec: {own: true, outside: true, others: []}
shell_exec: {own: true, outside: true, others: []}
popen: {own: true, outside: true, others: []}
proc_open: {own: true, outside: true, others: []}
proc_open, with no shell: {own: true, outside: true, others: []}
mail: {own: true, outside: true, others: []}
outside tasks: []
its own task afterwards: true
once its task has ended: true
