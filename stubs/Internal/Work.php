<?php

declare(strict_types=1);

namespace Scheduler\Internal;

/** @internal A task that is not a PHP callable, such as one item of `map()`, as `Task::around()` passes it on. */
final class Work
{
    private function __construct() {}

    public function __invoke(): mixed {}
}
