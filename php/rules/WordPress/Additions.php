<?php

declare(strict_types=1);

namespace Scheduler\Rules\WordPress;

use Scheduler\Rules\Spawner;
use WP_Dependencies;
use WP_Script_Modules;

/**
 * What a task leaves changed in the tables that WordPress also changes for the length of one call: hooks, shortcodes,
 * translations and enqueued assets. Each task has its own tables, and its spawner gets the changes when it ends.
 */
final class Additions
{
    /** @var array<array-key, array<array-key, array<array-key, array{function: callable, accepted_args: int}>>> */
    private readonly array $hooks;
    /** @var array<array-key, mixed> */
    private readonly array $shortcodes;
    /** @var array<array-key, mixed> */
    private readonly array $translations;
    /** @var array<string, list<string>> */
    private readonly array $assets;
    /** @var list<array{\wpdb, \mysqli}> */
    private readonly array $connections;

    /** Call as the task starts. */
    public function __construct()
    {
        $this->hooks = Hooks::snapshot();
        $this->shortcodes = (array) ($GLOBALS['shortcode_tags'] ?? []);
        $this->translations = (array) ($GLOBALS['l10n'] ?? []);
        $this->assets = self::queues();
        $this->connections = Database::beginTask();
    }

    public function handTo(Spawner $spawner): void
    {
        $hooks = Hooks::changesSince($this->hooks);
        $shortcodes = (array) ($GLOBALS['shortcode_tags'] ?? []);
        $translations = array_diff_key((array) ($GLOBALS['l10n'] ?? []), $this->translations);
        $assets = self::queues();
        Database::endTask($this->connections, $spawner);
        if ($hooks === [] && $translations === [] && $shortcodes === $this->shortcodes && $assets === $this->assets) {
            return;
        }
        $translations = self::isTranslating() ? [] : $translations;
        $spawner->run(function () use ($hooks, $shortcodes, $translations, $assets): void {
            Hooks::apply($hooks);
            $this->repeatShortcodes($shortcodes);
            $this->repeatAssets($assets);
            if ($translations !== [] && !self::isTranslating()) {
                $GLOBALS['l10n'] = (array) ($GLOBALS['l10n'] ?? []) + $translations;
            }
        });
    }

    private static function isTranslating(): bool
    {
        return isset($GLOBALS['wp_locale_switcher']) && is_locale_switched();
    }

    /** @return array<string, list<string>> By the global that holds the queue. */
    private static function queues(): array
    {
        $queues = [];
        foreach (['wp_styles', 'wp_scripts', 'wp_script_modules'] as $global) {
            $assets = self::assetsIn($global);
            $queues[$global] = $assets instanceof WP_Dependencies ? $assets->queue : $assets?->get_queue() ?? [];
        }
        return $queues;
    }

    private static function assetsIn(string $global): WP_Dependencies|WP_Script_Modules|null
    {
        $assets = $GLOBALS[$global] ?? null;
        if ($assets instanceof WP_Script_Modules) {
            return method_exists($assets, 'get_queue') ? $assets : null;
        }
        return $assets instanceof WP_Dependencies ? $assets : null;
    }

    /** @param array<array-key, mixed> $shortcodes */
    private function repeatShortcodes(array $shortcodes): void
    {
        foreach ($shortcodes + $this->shortcodes as $tag => $callback) {
            if (!isset($shortcodes[$tag])) {
                remove_shortcode((string) $tag);
            } elseif ($callback !== ($this->shortcodes[$tag] ?? null)) {
                add_shortcode((string) $tag, $callback);
            }
        }
    }

    /** @param array<string, list<string>> $assets */
    private function repeatAssets(array $assets): void
    {
        foreach ($assets as $global => $queue) {
            foreach (array_diff($this->assets[$global], $queue) as $handle) {
                self::assetsIn($global)?->dequeue($handle);
            }
            foreach (array_diff($queue, $this->assets[$global]) as $handle) {
                self::assetsIn($global)?->enqueue($handle);
            }
        }
    }
}
