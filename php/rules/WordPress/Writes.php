<?php

declare(strict_types=1);

namespace Scheduler\Rules\WordPress;

use Scheduler\Rules\Call;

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

    /** @param list<int> $positions */
    public static function after(Call $call, string $kind, array $positions): mixed
    {
        return Subject::read(Subject::nameOf($kind, ...array_map($call->argument(...), $positions)), $call);
    }

    /** No two users may have one address. */
    public static function user(Call $call): mixed
    {
        $user = $call->argument(0);
        $fields = $user instanceof \WP_User ? $user->to_array() : (array) $user;
        $name = Subject::nameOf('user', $fields['ID'] ?? $fields['user_login'] ?? null);
        return Subject::write($name, static fn(): mixed => isset($fields['user_email'])
            ? self::locked($call, 'user', 'at', $fields['user_email'])
            : $call->proceed());
    }

    /** For a call whose first argument has an ID. */
    public static function record(Call $call, string $kind): mixed
    {
        $fields = (array) $call->argument(0);
        return self::locked($call, $kind, $fields['ID'] ?? null);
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
        return Subject::write(Subject::nameOf($kind, ...$names), $call->proceed(...));
    }
}
