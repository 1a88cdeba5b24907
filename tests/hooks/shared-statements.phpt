--TEST--
A statement object that several tasks execute gives each its own rows, or throws
--EXTENSIONS--
mysqli
pdo_mysql
pdo_pgsql
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$scheduler = new Scheduler();
$another = fn (Closure $body) => $scheduler->spawn($body)->await();
$try = fn (string $what, Closure $body) => print "  {$what}: " . outcomeWithReason(fn () => inTask($body)) . "\n";

foreach (['mysql', 'pgsql'] as $server) {
    echo "PDO {$server}\n";
    $statement = connectPdo($server)->prepare("SELECT TRIM(CAST(? AS CHAR(9)))");
    $own = fn (string $value) => fn () => [$statement->execute([$value]), $statement->fetchColumn(), $statement->closeCursor()][1];
    $bound = fn (string $value) => fn () => [$statement->bindValue(1, $value), $statement->execute(), $statement->fetchColumn()][2];
    $try('no wait', fn () => $scheduler->all([$own('a'), $bound('b'), fn () => [$own('c')(), $bound('d')(), $own('e')()], $bound('f')]));
    $try('a wait before the fetch', fn () => [$statement->execute(['a']), $another($own('b')), $statement->fetchColumn()]);
    $try('before foreach', fn () => [$statement->execute(['a']), $another($own('b')), [...$statement]]);
    $try('after the binding', fn () => [$statement->bindValue(1, 'a'), $another($bound('b')), $statement->execute()]);
    $try('a wait with no other user', fn () => [$statement->execute(['a']), usleep(1), $another(fn () => $statement->fetchColumn())][2]);
    $try('a late closeCursor()', function () use ($scheduler, $statement) {
        $statement->execute(['a']);
        [$executed, $closed] = [new Scheduler\Deferred(), new Scheduler\Deferred()];
        $other = $scheduler->spawn(fn () => [$statement->execute(['b']), $executed->resolve(null), $closed->await(), $statement->fetchColumn()][3]);
        return [$executed->await(), $statement->closeCursor(), $closed->resolve(null), $other->await()][3];
    });
}

echo "mysqli\n";
$link = connectMysqli();
$statement = $link->prepare('SELECT ?');
$own = fn (string $value) => fn () => [$statement->execute([$value]), $statement->get_result()->fetch_column()][1];
$stored = fn (string $value) => fn () => $statement->execute([$value]) && $statement->store_result();
$try('no wait', fn () => $scheduler->all([$own('a'), $own('b')]));
$try('a wait before get_result()', fn () => $scheduler->all([fn () => [$statement->execute(['a']), usleep(2000), $statement->get_result()->fetch_column()][2], $own('b')]));
$try('a stored result', fn () => [$stored('a')(), $another($stored('b')), $statement->fetch()]);
$try('its properties', fn () => [$stored('a')(), $another($stored('b')), $statement->num_rows]);
foreach (['one variable' => 'SELECT ?', 'the same, with a change to the session' => 'SELECT @last := ?'] as $what => $sql) {
    $statement = $link->prepare($sql);
    $statement->bind_param('s', $variable);
    $assign = function (string $value) use ($statement, &$variable) {
        $variable = $value;
        return outcomeWithReason(fn () => [$statement->execute(), $statement->get_result()->fetch_column()][1]);
    };
    $latch = new MysqlLatch();
    $hold = fn () => $link->query($latch->query("'a'"))->fetch_column();
    $try($what, fn () => $scheduler->all([$hold, fn () => $assign('b'), fn () => $assign('c'), $latch->open(...)]));
}
?>
--EXPECT--
PDO mysql
  no wait: ["a", "b", ["c", "d", "e"], "f"]
  a wait before the fetch: Error: Another task used this statement while this one waited, and replaced its rows
  before foreach: Error: Another task used this statement while this one waited, and replaced its rows
  after the binding: Error: Another task used this statement while this one waited, and replaced its parameters
  a wait with no other user: "a"
  a late closeCursor(): "b"
PDO pgsql
  no wait: ["a", "b", ["c", "d", "e"], "f"]
  a wait before the fetch: Error: Another task used this statement while this one waited, and replaced its rows
  before foreach: Error: Another task used this statement while this one waited, and replaced its rows
  after the binding: Error: Another task used this statement while this one waited, and replaced its parameters
  a wait with no other user: "a"
  a late closeCursor(): "b"
mysqli
  no wait: ["a", "b"]
  a wait before get_result(): ["a", "b"]
  a stored result: Error: Another task used this statement while this one waited, and replaced its rows
  its properties: Error: Another task used this statement while this one waited, and replaced its rows
  one variable: ["a", "Error: Another task changed a variable that is bound to this statement while this one waited for the connection", "\"c\"", null]
  the same, with a change to the session: ["a", "Error: Another task changed a variable that is bound to this statement while this one waited for the connection", "\"c\"", null]
