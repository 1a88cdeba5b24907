--TEST--
What is bound to a PDO statement cannot be closed, freed or changed under execute()
--EXTENSIONS--
pdo_mysql
pdo_pgsql
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$scheduler = new Scheduler();
$litter = fn () => array_map(fn (int $size) => str_repeat('x', $size % 400), range(1, 2000));
$modes = [
    'MySQL, emulated' => ['mysql', true, 'CONCAT(?, ?)'],
    'MySQL' => ['mysql', false, 'CONCAT(?, ?)'],
    'PostgreSQL' => ['pgsql', false, "encode(?, 'escape') || ?"],
];
foreach ($modes as $title => [$driver, $emulates, $joined]) {
    section($title);
    $connect = fn () => connectPdo($driver, [PDO::ATTR_EMULATE_PREPARES => $emulates]);
    $observer = new SqlClient($driver, $connect());
    $table = $observer->newTable();

    foreach (['closed' => fn ($stream) => fclose($stream), 'cancelled' => fn ($_, $task) => $task->cancel()] as $how => $cut) {
        [$near, $far] = blockingPair();
        fwrite($far, 'half');
        $statement = $connect()->prepare("INSERT INTO {$table} (name) VALUES ({$joined})");
        $statement->bindValue(1, $near, PDO::PARAM_LOB);
        $statement->bindValue(2, '');
        $task = $scheduler->spawn(fn () => $statement->execute());
        letTasksPark($scheduler);
        inTask(fn () => $cut($near, $task));
        $kept = $litter();
        echo "{$how} while it is read: ", resultOf($task), "\n";
    }
    show('stored', $observer->names($table));

    $pdo = $connect();
    [$stream, $far] = blockingPair();
    $text = str_repeat('b', 3);
    $statement = $pdo->prepare("SELECT {$joined}");
    $statement->bindParam(1, $stream, PDO::PARAM_LOB);
    $statement->bindParam(2, $text);
    $task = $scheduler->spawn(fn () => $statement->execute() ? $statement->fetchAll()[0][0] : false);
    letTasksPark($scheduler);
    [$stream, $text] = ['later', str_repeat('c', 3)];
    $kept = $litter();
    fwrite($far, 'aaa');
    fclose($far);
    echo 'replaced meanwhile: ', resultOf($task), "\n";
    show('still bound', inTask(fn () => $statement->execute() ? $statement->fetchAll()[0][0] : false));

    $latch = $observer->latch();
    $holder = $scheduler->spawn(fn () => $pdo->query($latch->query('1'))->fetchAll());
    runUntilHeld($scheduler, $latch, $holder);
    $execute = function (string $own) use ($statement, &$text) {
        $text = $own;

        return $statement->execute() ? $statement->fetchAll()[0][0] : false;
    };
    $tasks = [$scheduler->spawn(fn () => $execute('1')), $scheduler->spawn(fn () => $execute('2'))];
    letTasksPark($scheduler);
    $latch->open();
    echo 'replaced in the queue: ', implode(', ', array_map(resultOf(...), $tasks)), "\n";

    $convert = function () use ($pdo, $joined) {
        [$stream, $number] = [fopen('data:,once', 'r'), 7];
        $statement = $pdo->prepare("SELECT {$joined}");
        $statement->bindParam(1, $stream, PDO::PARAM_LOB);
        $statement->bindParam(2, $number, PDO::PARAM_INT);
        $rows = array_map(fn () => $statement->execute() ? $statement->fetchAll()[0][0] : false, [1, 2]);

        return [$rows, get_debug_type($stream), $number];
    };
    show('converted as in plain PHP', inTask($convert) === $convert());
}
?>
--EXPECT--
-- MySQL, emulated
closed while it is read: throws ClosedException
cancelled while it is read: throws CancelledError
stored: []
replaced meanwhile: "aaabbb"
still bound: "laterccc"
replaced in the queue: "later1", "later2"
converted as in plain PHP: true
-- MySQL
closed while it is read: throws ClosedException
cancelled while it is read: throws CancelledError
stored: []
replaced meanwhile: "aaabbb"
still bound: "laterccc"
replaced in the queue: "later1", "later2"
converted as in plain PHP: true
-- PostgreSQL
closed while it is read: throws ClosedException
cancelled while it is read: throws CancelledError
stored: []
replaced meanwhile: "aaabbb"
still bound: "laterccc"
replaced in the queue: "later1", "later2"
converted as in plain PHP: true
