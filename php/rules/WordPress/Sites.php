<?php

declare(strict_types=1);

namespace Scheduler\Rules\WordPress;

use Scheduler\Isolation;
use Scheduler\Rules\Call;
use Scheduler\Rules\Mismatch;

/** What `switch_to_blog()` changes inside shared objects. A request that never switches isolates none of it. */
final class Sites
{
    /** @var ?array{int, \WP_Roles, \WP_User} The site that the task left first, and the shared objects for it. */
    private static ?array $home = null;

    /** Plugins add tables at any time, and their properties may not exist yet. */
    public static function isolateTables(Call $call): void
    {
        /** @var \wpdb $wpdb */
        $wpdb = $call->object;
        $tables = $wpdb->tables('old');
        $tables += array_intersect_key($wpdb->tables('blog'), array_flip($wpdb->tables));
        foreach ($tables as $property => $name) {
            $wpdb->{$property} ??= $name;
        }
        Isolation::properties($wpdb, ...array_keys($tables));
    }

    /** The core's cache and the usual drop-ins all keep the site in this property. */
    public static function isolateCache(): void
    {
        $cache = $GLOBALS['wp_object_cache'] ?? null;
        if (!\is_object($cache) || !property_exists($cache, 'blog_prefix')) {
            throw new Mismatch('the object cache has no $blog_prefix');
        }
        Isolation::properties($cache, 'blog_prefix');
    }

    /** On another site a task has copies. At home it shares them, so that a role which it adds there is seen. */
    public static function copyRolesAndUser(Call $call): void
    {
        [$to, $from] = [(int) $call->arguments[0], (int) $call->arguments[1]];
        if ($to === $from || did_action('init') === 0) {
            return;
        }
        Isolation::globals('wp_roles');
        Isolation::properties(self::class, 'home');
        [$roles, $user] = [wp_roles(), wp_get_current_user()];
        [$home, $homeRoles, $homeUser] = self::$home ??= [$from, $roles, $user];
        $GLOBALS['wp_roles'] = $to === $home ? $homeRoles : clone $roles;
        $GLOBALS['current_user'] = $to === $home && $homeUser->ID === $user->ID ? $homeUser : clone $user;
        if ($to === $home) {
            self::$home = null;
        }
    }
}
