--TEST--
dump() shows each task's name, state, spawn site, wait and own stack
--FILE--
<?php
require __DIR__ . '/../support/core.php';

function pollVendor($stream, $password) { Scheduler::current()->waitReadable($stream); }
function backOff() { Scheduler::current()->sleep(3600); }
function nextJob() { (new Scheduler\Channel())->receive(); }

/** The lines from one task's name up to the next one's. */
function entry(string $dump, string $name): string
{
    preg_match("/.*$name(?s:.*?)(?=\\n.*\\w-task|\\z)/", $dump, $match);
    return $match[0] ?? '';
}

$scheduler = new Scheduler();
[$client, $server] = tcpPair();
$sites = [site(1), site(2), site(3)];
$scheduler->spawn(fn () => pollVendor($client, 'hunter2'), name: 'vendor-task');
$scheduler->spawn(fn () => backOff(), name: 'retry-task');
$scheduler->spawn(fn () => (new Fiber(fn () => nextJob()))->start(), name: 'worker-task');
$scheduler->spawn(fn () => null, name: 'finished-task');
$scheduler->yield();
$scheduler->spawn(fn () => null, name: 'queued-task');

$dump = Scheduler::dump();
showMentions('vendor', entry($dump, 'vendor-task'), $sites[0], 'pollVendor', stream_socket_get_name($client, true));
showMentions('retry', entry($dump, 'retry-task'), $sites[1], 'backOff');
showMentions('worker', entry($dump, 'worker-task'), $sites[2], 'nextJob');
showMentions('states', strtolower(entry($dump, 'retry-task') . entry($dump, 'queued-task')), 'waiting', 'ready');
show('shows what it should not', [
    'finished task' => str_contains($dump, 'finished-task'),
    'arguments' => str_contains($dump, 'hunter2'),
    "another task's stack" => str_contains(entry($dump, 'retry-task'), 'pollVendor'),
]);

function inspect() { return Scheduler::dump(); }
$dump = (new Scheduler())->spawn(fn () => inspect(), name: 'inspector-task')->await();
showMentions('from a task of another scheduler', strtolower($dump), 'inspector-task', 'running', 'inspect(', 'backoff');

array_map(fn ($task) => $task->cancel(), $scheduler->tasks());
$scheduler->run();
show('afterwards', str_contains(Scheduler::dump(), '-task'));
?>
--EXPECT--
vendor: complete
retry: complete
worker: complete
states: complete
shows what it should not: {finished task: false, arguments: false, another task's stack: false}
from a task of another scheduler: complete
afterwards: false
