<?php

declare(strict_types=1);

require_once __DIR__ . '/HoldingProxy.php';
require_once __DIR__ . '/../../support/ServerProcess.php';

const BINARY_PROTOCOL = [Memcached::OPT_BINARY_PROTOCOL => true];

/**
 * A client that gives a server up for good after one failure, so that a cancellation which counts as one shows.
 *
 * @param list<int> $ports
 * @param array<int, mixed> $options
 */
function connectMemcached(array $ports, array $options = [], string $id = ''): Memcached
{
    $client = new Memcached($id);
    if ($client->getServerList() === []) {
        $client->setOptions(
            $options
            + [
                Memcached::OPT_POLL_TIMEOUT => 3_600_000,
                Memcached::OPT_CONNECT_TIMEOUT => 3_600_000,
                Memcached::OPT_RETRY_TIMEOUT => 3600,
                Memcached::OPT_SERVER_FAILURE_LIMIT => 1,
                Memcached::OPT_REMOVE_FAILED_SERVERS => true,
                Memcached::OPT_TCP_NODELAY => true,
            ],
        );
        $client->addServers(array_map(static fn(int $port): array => ['127.0.0.1', $port], $ports));
    }

    return $client;
}

/** A key that the client keeps on this server. */
function keyOn(Memcached $client, int $port, string $prefix = 'key'): string
{
    for ($key = $prefix, $number = 0; $client->getServerByKey($key)['port'] !== $port; $number++) {
        $key = "{$prefix}.{$number}";
    }

    return $key;
}
