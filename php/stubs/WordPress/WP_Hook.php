<?php

// Declares what is used of WordPress, for the analyser. Never loaded.

declare(strict_types=1);

final class WP_Hook
{
    /** @var array<array-key, array<array-key, array{function: callable, accepted_args: int}>> */
    public array $callbacks = [];
}
