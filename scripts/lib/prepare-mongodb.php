<?php

// Makes the MongoDB on the given port a replica set, which transactions need, and adds the tests' user.

declare(strict_types=1);

use MongoDB\Driver\Command;
use MongoDB\Driver\Manager;

// Its tests skip too.
if (!extension_loaded('mongodb')) {
    exit();
}

$address = "127.0.0.1:{$argv[1]}";
$manager = new Manager("mongodb://{$address}/?directConnection=true");
$run = static fn(array $command): object => $manager->executeCommand('admin', new Command($command))->toArray()[0];

$run(['replSetInitiate' => ['_id' => 'test', 'members' => [['_id' => 0, 'host' => $address]]]]);
for ($tries = 0; $tries < 1200 && !$run(['hello' => 1])->isWritablePrimary; $tries++) {
    usleep(100_000);
}
// The fewest rounds, since tests log in often, and under valgrind too.
$run(['setParameter' => 1, 'scramSHA256IterationCount' => 5000]);
$run(['createUser' => 'test', 'pwd' => 'test', 'roles' => ['root']]);
