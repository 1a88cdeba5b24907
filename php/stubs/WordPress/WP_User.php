<?php

// Declares what is used of WordPress, for the analyser. Never loaded.

declare(strict_types=1);

class WP_User
{
    public int $ID = 0;

    /** @return array<string, mixed> */
    public function to_array(): array {}
}
