<?php

declare(strict_types=1);

namespace Scheduler\Rules\WordPress;

use wpdb;

/**
 * A transaction that the running task began or has joined. WordPress knows of none, and would connect again in the
 * middle of one and commit only its second half.
 */
final class Transaction
{
    /** @var array<int, self> By the id of each `wpdb`. Isolated, so a child starts with its spawner's. */
    private static array $current = [];

    private bool $isOpen = true;
    /** Without autocommit, the next one begins as this one ends. */
    public bool $isChained = false;

    public static function of(wpdb $wpdb): ?self
    {
        $transaction = self::$current[spl_object_id($wpdb)] ?? null;
        return $transaction?->isOpen === true ? $transaction : null;
    }

    public static function begin(wpdb $wpdb): self
    {
        return self::$current[spl_object_id($wpdb)] = self::of($wpdb) ?? new self();
    }

    /** Call after a statement that succeeded. */
    public static function follow(wpdb $wpdb, string $sql): void
    {
        $match = [];
        if (preg_match('/^\s*(start\s+transaction|begin\b(?!\s+not))/i', $sql) === 1) {
            self::begin($wpdb);
        } elseif (
            preg_match('/^\s*set\s+(?:session\s+|@@(?:session\.)?)?autocommit\s*=\s*(\w+)/i', $sql, $match) === 1
        ) {
            $transaction = self::begin($wpdb);
            $transaction->isOpen =
                $transaction->isChained = \in_array(strtolower($match[1]), ['0', 'off', 'false'], strict: true);
        } elseif (self::isRollback($sql) || preg_match('/^\s*commit\b(?!(\s+work)?\s+and\s+chain)/i', $sql) === 1) {
            $transaction = self::of($wpdb);
            if ($transaction !== null && !$transaction->isChained) {
                $transaction->end();
            }
        }
    }

    public static function isRollback(string $sql): bool
    {
        return preg_match('/^\s*rollback\b(?!(\s+work)?\s+(to|and\s+chain)\b)/i', $sql) === 1;
    }

    public function end(): void
    {
        $this->isOpen = false;
    }
}
