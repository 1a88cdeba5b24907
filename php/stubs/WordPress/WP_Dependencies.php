<?php

// Declares what is used of WordPress, for the analyser. Never loaded.

declare(strict_types=1);

class WP_Dependencies
{
    /** @var list<string> */
    public array $queue = [];

    public function enqueue(string $handle): void {}

    public function dequeue(string $handle): void {}
}
