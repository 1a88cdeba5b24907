<?php

// Declares what is used of WordPress, for the analyser. Never loaded.

declare(strict_types=1);

class wpdb
{
    public ?object $dbh = null;
    public ?string $last_query = null;
    public bool $ready = false;
    public bool $show_errors = false;
    /** @var list<string> */
    public array $tables = [];

    public function db_connect(bool $allowBail = true): bool {}

    public function check_connection(bool $allowBail = true): bool {}

    /** @return array<string, string> */
    public function tables(string $scope): array {}

    public function remove_placeholder_escape(string $query): string {}
}
