<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use Illuminate\Container\Container;
use Scheduler\Rules\Call;

/** What a task sets with config() is its own, and so are the drivers that are made from it. */
final class Configuration
{
    /** Where each file lists its drivers, and whether they also read the file's other keys. */
    private const SECTIONS = [
        'database' => ['connections', false],
        'auth' => ['guards', false],
        'cache' => ['stores', true],
        'mail' => ['mailers', true],
        'filesystems' => ['disks', false],
        'queue' => ['connections', false],
        'logging' => ['channels', false],
        'broadcasting' => ['connections', false],
    ];

    public static function set(Call $call): mixed
    {
        Setup::select($call->object, 'items');
        if (!Own::isSelecting()) {
            return $call->proceed();
        }
        $keys = \is_array($call->argument(0)) ? array_keys($call->argument(0)) : [$call->argument(0)];
        if (array_intersect($keys, ['app', 'app.locale', 'app.fallback_locale']) !== []) {
            self::buildTranslator();
        }
        $before = $call->get('items');
        $result = $call->proceed();
        self::noteChanges($before, $call->get('items'));
        return $result;
    }

    /**
     * @param array<string, mixed> $before
     * @param array<string, mixed> $after
     */
    private static function noteChanges(array $before, array $after): void
    {
        foreach (self::SECTIONS as $file => [$section, $readsRest]) {
            [$old, $new] = [$before[$file] ?? [], $after[$file] ?? []];
            if ($old === $new || !\is_array($old) || !\is_array($new)) {
                continue;
            }
            $named = ['default' => true, $section => true];
            $affectsAll = $readsRest && array_diff_key($old, $named) !== array_diff_key($new, $named);
            foreach ((array) ($new[$section] ?? []) as $name => $config) {
                if ($affectsAll || $config !== ($old[$section][$name] ?? null)) {
                    self::reconfigure(
                        "{$file}.{$section}.{$name}",
                        $old[$section][$name] ?? [],
                        $affectsAll ? null : $config,
                    );
                }
            }
        }
    }

    /** As in serial code, a driver that exists already stays in use until it is purged. */
    public static function reconfigure(string $key, mixed $old, mixed $new): void
    {
        $choice = Own::$choices[$key] ?? null;
        if (isset($choice->kept[$key])) {
            return;
        }
        if ($choice !== null && !$choice->hides && $new !== null && $choice->origin === $new) {
            unset(Own::$choices[$key]);
        } else {
            Choice::make($key, $choice->hides ?? false, $old);
        }
    }

    /** Its constructor takes the locale that every task starts with. */
    private static function buildTranslator(): void
    {
        $app = Container::getInstance();
        if (method_exists($app, 'isBooted') && $app->isBooted() && $app->bound('translator')) {
            $app->make('translator');
        }
    }
}
