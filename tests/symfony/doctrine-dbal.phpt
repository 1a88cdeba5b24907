--TEST--
Each task has its own transactions on a DBAL connection
--EXTENSIONS--
mysqli
pdo_mysql
pdo_pgsql
--SKIPIF--
<?php
require __DIR__ . '/app/autoload.php';
skipWithout('Doctrine/ORM');
?>
--FILE--
<?php
require __DIR__ . '/support.php';

compareScenarios('doctrine-dbal', ['tasks', 'package'], ['pdo_mysql', 'pdo_pgsql', 'mysqli']);
?>
--EXPECT--
the first queries: ["ann", "bob", "cy"] => ann/oslo/0 bob/rome/0 cy/rome/0
insert ids: [true, true] => ann/oslo/0 bob/rome/0 cy/rome/0 dee/new/0 eve/new/0
transactions: [1, "throws Failure(bad)", 1] => ann/oslo/0 bob/rome/0 cy/rome/0 dee/new/0 eve/new/0
a reader beside a transaction: ["throws Failure(bad)", [false, true, false]] => ann/oslo/0 bob/rome/0 cy/rome/0 dee/new/0
children in the caller's transaction: [2, "throws Failure(bad)", 2] => ann/oslo/0 bob/rome/0 cy/rome/0 dee/new/0 eve/new/0
children in a task's transaction: ["throws Failure(parent)", ["throws Failure(bad)", 2, 2]] => ann/oslo/0 bob/rome/0 cy/rome/0 y1/new/0 y2/new/0
a child marks it for rollback: true => ann/oslo/0 bob/rome/0 cy/rome/0
a detached task has its own: [["throws Failure(bad)", 1]] => ann/oslo/0 bob/rome/0 cy/rome/0 dee/new/0 eve/new/0
exit status: 0
