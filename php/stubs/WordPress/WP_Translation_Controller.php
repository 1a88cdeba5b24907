<?php

// Declares what is used of WordPress, for the analyser. Never loaded.

declare(strict_types=1);

final class WP_Translation_Controller
{
    public static function get_instance(): self {}
}
