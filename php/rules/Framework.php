<?php

declare(strict_types=1);

namespace Scheduler\Rules;

/** What makes one library right in tasks. Each is the class `Scheduler\Rules\Name\Name`. */
interface Framework
{
    /** For `php --ri`, such as "10 to 13". */
    public function versions(): string;

    /** @return list<string> Each is `function`, `Class::*` or `prefix*`. Calls beneath these block if a rule does not fit. */
    public function code(): array;

    /** Also runs without the library and the extension, to make the index. So it uses them only inside closures. */
    public function define(Rules $rules): void;
}
