<?php

declare(strict_types=1);

use MongoDB\Driver\BulkWrite;
use MongoDB\Driver\Command;
use MongoDB\Driver\Cursor;
use MongoDB\Driver\Manager;

require_once __DIR__ . '/hooks.php';
require_once __DIR__ . '/ProxyProcess.php';

/** With a libmongoc client of its own, unless another has the same `appname`. */
function connectMongodb(?int $port = null, array $options = [], array $driver = []): Manager
{
    $port ??= databasePort('mongodb');

    return new Manager("mongodb://127.0.0.1:{$port}", $options + ['appname' => uniqueName()], $driver);
}

/** A cursor whose documents have these as their `value`, and come one in each reply. */
function mongodbValues(Manager $manager, array $values, array $options = []): Cursor
{
    $documents = array_map(static fn(mixed $value): array => ['value' => $value], $values);
    $batch = ['batchSize' => count($values) > 1 ? 1 : 2];
    $command = new Command(['aggregate' => 1, 'pipeline' => [['$documents' => $documents]], 'cursor' => $batch]);

    return $manager->executeCommand('test', $command, $options);
}

function mongodbEcho(Manager $manager, string $text): string
{
    return mongodbValues($manager, [$text])->toArray()[0]->value;
}

function bulkOf(array ...$documents): BulkWrite
{
    $bulk = new BulkWrite();
    array_map($bulk->insert(...), $documents);

    return $bulk;
}
