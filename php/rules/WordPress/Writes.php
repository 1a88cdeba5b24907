<?php

declare(strict_types=1);

namespace Scheduler\Rules\WordPress;

use Scheduler\Rules\Call;
use Scheduler\Rules\Lock;

/** Functions that read, decide and then write. Two that write the same thing take turns, and all others overlap. */
final class Writes
{
    /** @var array<string, int> How many counts of each kind are under way. */
    private static array $counting = [];
    /** @var array<string, array<string, array<array-key, mixed>>> The arguments of those that have overlapped. */
    private static array $overlapped = [];

    /** @param list<int> $positions The arguments that name the thing. */
    public static function alone(Call $call, string $kind, array $positions): mixed
    {
        return self::locked($call, $kind, ...array_map($call->argument(...), $positions));
    }

    /** For a call whose first argument has an ID, or a new user's login. */
    public static function record(Call $call, string $kind): mixed
    {
        $fields = (array) $call->argument(0);
        return self::locked($call, $kind, $fields['ID'] ?? $fields['user_login'] ?? null);
    }

    /** WordPress looks for a free slug, and then takes it. */
    public static function slug(Call $call): mixed
    {
        $fields = wp_parse_args($call->argument(0));
        $name = ($fields['post_name'] ?? '') === '' ? $fields['post_title'] ?? '' : $fields['post_name'];
        return self::locked($call, 'slug', \is_string($name) ? sanitize_title_with_dashes(remove_accents($name)) : '');
    }

    /**
     * A count that is read first may be written last. A lock would be shared by all posts, and so deadlock with
     * transactions. Instead the last of the counts that overlapped repeats them.
     *
     * @param callable-string $function
     */
    public static function count(Call $call, string $function): mixed
    {
        $kind = $function . (int) ($GLOBALS['blog_id'] ?? 0);
        $running = self::$counting[$kind] = (self::$counting[$kind] ?? 0) + 1;
        try {
            $result = $call->proceed();
        } finally {
            $left = --self::$counting[$kind];
        }
        if ($running > 1 || $left > 0 || isset(self::$overlapped[$kind])) {
            self::$overlapped[$kind][serialize($call->arguments)] = $call->arguments;
        }
        if ($left === 0) {
            $again = self::$overlapped[$kind] ?? [];
            unset(self::$overlapped[$kind], self::$counting[$kind]);
            foreach ($again as $arguments) {
                $function(...$arguments);
            }
        }
        return $result;
    }

    private static function locked(Call $call, string $kind, mixed ...$names): mixed
    {
        $site = $kind === 'user' || $kind === 'network option' || $names[0] === 'user' ? 0 : $GLOBALS['blog_id'] ?? 0;
        $name = strtolower(implode(' ', array_filter($names, is_scalar(...))));
        return Lock::with("WordPress {$site} {$kind} {$name}", $call->proceed(...));
    }
}
