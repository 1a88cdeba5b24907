--TEST--
Whenever a query is cancelled, the next one on its connection is untouched
--EXTENSIONS--
mysqli
pdo_mysql
pdo_pgsql
pgsql
--FILE--
<?php
require __DIR__ . '/support/cancels.php';

waitForConfirmation();
mt_srand(14);
$scheduler = new Scheduler(grace: 0.0);
$isSlow = getenv('TEST_VALGRIND') !== false;
$connect = fn (string $name) => $name === 'PDO MySQL' ? new SqlClient('mysql', connectPdo('mysql', [PDO::ATTR_EMULATE_PREPARES => false])) : SqlClient::connect($name);
// A kill makes SLEEP give 1 in place of an error.
$slow = fn (SqlClient $db, string $token, float $seconds) => $db->column($db->server === 'mysql'
    ? "SELECT IF(SLEEP({$seconds}), 'killed', '{$token}')"
    : "SELECT '{$token}' FROM pg_sleep({$seconds})")[0];

foreach (SQL_CLIENTS as $name) {
    section($name);
    $db = $connect($name);
    $id = $db->id();

    $faults = inTask(function () use ($scheduler, $db, $slow, $isSlow) {
        for ([$round, $faults] = [0, []]; $round < ($isSlow ? 8 : 80); $round++) {
            $first = outcome(fn () => $scheduler->timeout(mt_rand(0, 5000) / 1e6, fn () => $slow($db, "a{$round}", 0.005)));
            $second = outcome(fn () => $slow($db, "b{$round}", 0.002));
            if (!in_array($first, ["\"a{$round}\"", 'throws TimeoutException'], true) || $second !== "\"b{$round}\"") {
                $faults[] = [$first, $second];
            }
        }

        return $faults;
    });
    show('just as the reply arrives', [fateOf($db, $id), ...$faults]);

    $deadline = fn () => outcome(fn () => $scheduler->timeout(0.01, fn () => $slow($db, 'late', 300)));
    show('before it is sent', [outcome(fn () => inTask(fn () => [Scheduler\Task::current()->cancel(), $slow($db, 'late', 300)])), fateOf($db, $id)]);
    show('beside others', $scheduler->all([$deadline, fn () => $slow($db, 'b', 0), fn () => $slow($db, 'c', 0)], PATIENCE));
    show('outside tasks', [$deadline(), fateOf($db, $id)]);
    show('in a call that blocks', [inTask(fn () => beneathUnsafeFrame($deadline)), fateOf($db, $id)]);
    show('in a simulation', [Scheduler::simulate(fn () => outcome(fn () => Scheduler::current()->timeout(0.01, fn () => $slow($db, 'late', 300)))), fateOf($db, $id)]);

    // The proxy holds the reply at this byte until the task has seen its cancellation.
    [$task, $left] = [null, PHP_INT_MAX];
    $port = acceptInBackground(function ($near) use ($scheduler, $db, &$task, &$left) {
        $filter = function (string $bytes) use ($scheduler, $near, &$task, &$left) {
            if (strlen($bytes) <= $left) {
                $left -= strlen($bytes);

                return $bytes;
            }
            [$first, $rest, $left] = [substr($bytes, 0, $left), substr($bytes, $left), PHP_INT_MAX];
            fwrite($near, $first);
            letTasksPark($scheduler);
            $task->cancel();
            $scheduler->yield();

            return $rest;
        };
        relay($near, connectToLoopback(databasePort($db->server)), $filter);
    });
    $talk = fn (SqlClient $db, string $token) => match (true) {
        $db->link instanceof PDO => [$db->link->setAttribute(PDO::ATTR_EMULATE_PREPARES, false), $it = $db->link->prepare("SELECT CONCAT(?, '') UNION ALL SELECT 'b'"), $it->execute([$token]), $it->fetchColumn()][3],
        $db->link instanceof mysqli => $db->link->execute_query("SELECT ? UNION ALL SELECT 'b'", [$token])->fetch_column(),
        default => pg_fetch_result(pg_query_params($db->link, "SELECT $1 UNION ALL SELECT 'b'", [$token]), 0, 0),
    };
    $name === 'PDO pgsql' && $talk = fn (SqlClient $db, string $token) => $db->column("SELECT '{$token}'")[0];
    for ([$offset, $faults, $cuts, $near] = [0, [], 0, null]; $offset < 5000; $offset += $isSlow ? 29 : 1) {
        $near ??= inTask(fn () => connectThrough($name, $port));
        $left = $offset;
        $result = resultOf($task = $scheduler->spawn(fn () => $talk($near, "one{$offset}")));
        [$wasWhole, $left] = [$left < 5000, PHP_INT_MAX];
        if ($wasWhole) {
            break;
        }
        $cuts += (int) ($result === 'throws CancelledError');
        $next = inTask(fn () => fateOf($near, '')) === 'closed' ? $near = null : outcome(fn () => inTask(fn () => $talk($near, "two{$offset}")));
        if (!in_array($result, ['throws CancelledError', "\"one{$offset}\""], true) || !in_array($next, [null, "\"two{$offset}\""], true)) {
            $faults[$offset] = [$result, $next];
        }
    }
    show('at every byte', [$cuts > 0 && $wasWhole, ...$faults]);
}
?>
--EXPECT--
-- PDO MySQL
just as the reply arrives: ["kept"]
before it is sent: ["throws CancelledError", "kept"]
beside others: ["throws TimeoutException", "b", "c"]
outside tasks: ["throws TimeoutException", "kept"]
in a call that blocks: ["throws TimeoutException", "kept"]
in a simulation: ["throws TimeoutException", "kept"]
at every byte: [true]
-- mysqli
just as the reply arrives: ["kept"]
before it is sent: ["throws CancelledError", "kept"]
beside others: ["throws TimeoutException", "b", "c"]
outside tasks: ["throws TimeoutException", "kept"]
in a call that blocks: ["throws TimeoutException", "kept"]
in a simulation: ["throws TimeoutException", "kept"]
at every byte: [true]
-- PDO pgsql
just as the reply arrives: ["kept"]
before it is sent: ["throws CancelledError", "kept"]
beside others: ["throws TimeoutException", "b", "c"]
outside tasks: ["throws TimeoutException", "kept"]
in a call that blocks: ["throws TimeoutException", "kept"]
in a simulation: ["throws TimeoutException", "kept"]
at every byte: [true]
-- pgsql
just as the reply arrives: ["kept"]
before it is sent: ["throws CancelledError", "kept"]
beside others: ["throws TimeoutException", "b", "c"]
outside tasks: ["throws TimeoutException", "kept"]
in a call that blocks: ["throws TimeoutException", "kept"]
in a simulation: ["throws TimeoutException", "kept"]
at every byte: [true]
