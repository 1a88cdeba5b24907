<?php

declare(strict_types=1);

namespace Scheduler\Internal;

use Scheduler\Task;

/** @internal How the running code stands to other tasks and to its deadlines, for the extension's framework rules. */
final class Standing
{
    private function __construct() {}

    /** @return 'child'|'detached'|'background'|null Null outside tasks, and in the hidden task that stands in there. */
    public static function kinship(): ?string {}

    public static function canWait(): bool {}

    /** Whether the running code is being stopped, or will be at its next wait. */
    public static function isStopping(): bool {}

    /** Whether all other tasks wait for each other, and none for time or the outside world. */
    public static function areOthersStuck(): bool {}

    /** @param ?Task $task Null for the code outside tasks. */
    public static function isWaitingForMe(?Task $task = null): bool {}

    public static function isWaitingForConnection(Task $task): bool {}
}
