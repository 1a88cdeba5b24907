<?php

// Declares what is used of WordPress, for the analyser. Never loaded.

declare(strict_types=1);

function add_filter(string $hook, callable $callback, int|string $priority = 10, int $count = 1): bool {}

function remove_filter(string $hook, callable $callback, int|string $priority = 10): bool {}

function has_action(string $hook): bool|int {}

function do_action(string $hook, mixed ...$arguments): void {}

function did_action(string $hook): int {}

function add_shortcode(string $tag, mixed $callback): void {}

function remove_shortcode(string $tag): void {}

function is_locale_switched(): bool {}

function wp_get_wp_version(): string {}

function wp_roles(): WP_Roles {}

function wp_get_current_user(): WP_User {}

/** @return array<array-key, mixed> */
function wp_parse_args(mixed $arguments): array {}

function remove_accents(string $text): string {}

function sanitize_title_with_dashes(string $title): string {}

/** @param list<int> $terms */
function wp_update_term_count_now(array $terms, string $taxonomy): bool {}

function wp_update_comment_count_now(int $post): bool {}
