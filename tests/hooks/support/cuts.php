<?php

// A deadline may fall on any byte of a reply.

declare(strict_types=1);

require_once __DIR__ . '/hooks.php';
require_once __DIR__ . '/../../support/CuttingProxy.php';
require_once __DIR__ . '/../../support/tls.php';

/**
 * Cancels $talk at each offset of what the server sends, and shows those at which something went wrong.
 *
 * Under TLS and under valgrind each run is slow, so only some are tried, unless TEST_EVERY_BYTE is set.
 *
 * @param Closure(int, string, stdClass): mixed $talk Connects to the port, returns the token that the server has
 *     echoed, and keeps its objects for $reuse.
 * @param Closure(string, stdClass): bool $reuse Says whether those objects behave after the cut.
 */
function showCuts(string $label, int $upstream, Closure $talk, Closure $reuse, int $stride = 1): void
{
    $stride = getenv('TEST_VALGRIND') === false ? $stride : ($stride * 16) + 7;
    $stride = getenv('TEST_EVERY_BYTE') === false ? $stride : 1;
    $proxy = new CuttingProxy(new Scheduler(), $upstream);
    [$faults, $cuts] = [[], 0];
    ini_set('error_log', temporaryFile());
    for ($offset = 0; $offset < 10_000; $offset += $stride) {
        $kept = new stdClass();
        $task = $proxy->run($offset, static fn() => $talk($proxy->port, "one{$offset}", $kept));
        $result = resultOf($task);
        if ($proxy->forwarded < $offset) {
            break;
        }
        $cuts += (int) ($result === 'throws CancelledError');
        if ($result !== 'throws CancelledError' && $result !== describe("one{$offset}")) {
            $faults[$offset] = $result;
        }
        $reused = outcome(static fn() => inTask(static fn(): bool => $reuse("two{$offset}", $kept)));
        if ($reused !== 'true') {
            $faults[$offset] = "afterwards {$reused}";
        }
    }
    show($label, [$result === describe("one{$offset}") && $cuts > 0 ? 'cut, then whole' : $result, ...$faults]);
}

/** Whether each call gives the token, false, null or an exception: anything but another value. */
function givesTokenOrFails(string $token, Closure ...$calls): bool
{
    foreach ($calls as $call) {
        try {
            set_error_handler(static fn(): bool => true);
            if (!in_array($call(), [$token, false, null], true)) {
                return false;
            }
        } catch (Throwable $error) {
            $error instanceof Scheduler\DeadlockError && throw $error;
        } finally {
            restore_error_handler();
        }
    }

    return true;
}
