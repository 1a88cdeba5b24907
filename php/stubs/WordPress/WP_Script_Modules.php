<?php

// Declares what is used of WordPress, for the analyser. Never loaded.

declare(strict_types=1);

class WP_Script_Modules
{
    /** @return list<string> */
    public function get_queue(): array {}

    public function enqueue(string $id): void {}

    public function dequeue(string $id): void {}
}
