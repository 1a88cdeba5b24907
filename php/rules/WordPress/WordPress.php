<?php

declare(strict_types=1);

namespace Scheduler\Rules\WordPress;

use Scheduler\Isolation;
use Scheduler\Rules\Call;
use Scheduler\Rules\Framework;
use Scheduler\Rules\Lock;
use Scheduler\Rules\Mismatch;
use Scheduler\Rules\Rules;

final class WordPress implements Framework
{
    private const GLOBALS = [
        'the loop' =>
            'post id authordata currentday currentmonth page pages multipage more numpages previousday '
                . 'previousweekday wp_query posts paged single request query_string',
        'comments' => 'comment comment_alt comment_depth comment_thread_alt in_comment_loop overridden_cpage',
        'the user' => 'current_user userdata user_ID user_login user_email user_level user_url user_identity',
        'the site' => 'blog_id table_prefix switched _wp_switched_stack',
        'the locale' => 'locale wp_locale l10n l10n_unloaded',
        'hooks' => 'wp_filter wp_current_filter shortcode_tags',
        'set around a call' =>
            'phpmailer pass_allowed_html pass_allowed_protocols _links_add_base _links_add_target '
                . '_wp_suspend_cache_invalidation _sidebar_being_rendered block_core_latest_posts_excerpt_length '
                . 'monthnum year auth_secure_cookie',
    ];

    public function versions(): string
    {
        return '6 and 7';
    }

    public function code(): array
    {
        $prefixes = 'wp _wp get_ _get_ the_ add_ update_ delete_ do_ apply_filters render_ rest_ switch_to_ walker';
        return array_map(static fn(string $prefix): string => "{$prefix}*", explode(' ', $prefixes));
    }

    public function define(Rules $rules): void
    {
        $rules
            ->class('WP_Hook')
            ->uses('callbacks', 'iterations', 'current_priority', 'nesting_level', 'doing_action')
            ->loaded(self::start(...));
        self::defineDatabase($rules);
        self::defineSelections($rules);
        self::defineRendering($rules);
        self::defineWrites($rules);

        $rules->function('wp_mail')->around(static fn(Call $call): mixed => Mail::compose($call));
        $rules->class('PHPMailer\PHPMailer\PHPMailer')->around('send', static fn(Call $call): mixed => Mail::send(
            $call,
        ));
        $rules->function('rest_get_server')->around(static fn(Call $call): mixed => Rest::server($call));
        $rules->class('WP_REST_Server')->instances('?dispatching_requests', 'embed_cache');
    }

    private static function start(): void
    {
        Isolation::globals(...explode(' ', implode(' ', self::GLOBALS)));
        Tasks::start();
        // Counters, and caches that any task may fill.
        Isolation::ignoreRaces(
            '$wp_actions',
            '$wp_filters',
            'wpdb::$num_queries',
            'PHPMailer\PHPMailer\PHPMailer::$validator',
            'WP_Object_Cache::$cache*',
            'WP_Metadata_Lazyloader::$pending_objects',
            __NAMESPACE__ . '\*',
        );
        $version = \function_exists('wp_get_wp_version') ? wp_get_wp_version() : $GLOBALS['wp_version'] ?? '';
        if (preg_match('/^[67]\./', (string) $version) !== 1) {
            throw new Mismatch("this is version {$version}");
        }
    }

    private static function defineDatabase(Rules $rules): void
    {
        $rules
            ->class('wpdb')
            ->instances('last_query', 'last_result', 'last_error', 'result', 'col_info', 'func_call', 'time_start')
            ->instances('num_rows', 'rows_affected', 'insert_id', 'check_current_query', 'checking_collation')
            ->instances('show_errors', 'suppress_errors', 'dbh', 'prefix', 'blogid', 'siteid')
            ->created(static fn(\wpdb $wpdb) => Database::adopt($wpdb))
            ->around('query', static fn(Call $call): mixed => Database::query($call))
            ->around('check_connection', static fn(Call $call): mixed => Database::reconnect($call))
            ->before('set_blog_id', static fn(Call $call) => Sites::isolateTables($call));
    }

    private static function defineSelections(Rules $rules): void
    {
        // Which HTML is stripped from a post depends on the user, and is kept in hooks.
        foreach (['wp_set_current_user', 'kses_init_filters', 'kses_remove_filters'] as $function) {
            $rules->function($function)->around(static fn(Call $call): mixed => Hooks::selecting($call));
        }
        $rules->function('switch_to_blog')->before(static fn() => Sites::isolateCache());
        $rules->function('wp_switch_roles_and_user')->before(static fn(Call $call) => Sites::copyRolesAndUser($call));
        $rules->class('WP_Locale_Switcher')->instances('stack|locales');
        $rules->class('WP_Textdomain_Registry')->instances('?current');
        // It has no constructor, and a seam in each method would slow every translation.
        $rules
            ->class('WP_Translation_Controller')
            ->loaded(static fn() => Isolation::properties(
                \WP_Translation_Controller::get_instance(),
                'current_locale',
            ));
        $rules->function('wp_suspend_cache_addition')->statics('_suspend');
        $rules->function('wp_installing')->statics('installing');
    }

    private static function defineRendering(Rules $rules): void
    {
        // Guards against a block that contains itself.
        $rules->function('render_block_core_post_content')->statics('seen_ids');
        $rules->function('render_block_core_template_part')->statics('seen_ids');
        $rules->function('render_block_core_block')->statics('seen_refs');
        $rules->function('render_block_core_pattern')->statics('?seen_refs');
        $rules->function('render_block_core_latest_posts')->statics('?rendering_stack');
        $rules->function('resolve_pattern_blocks')->statics('seen_refs', 'inner_content');
        $rules->function('block_core_query_disable_enhanced_pagination')->statics(
            'enhanced_query_stack',
            'dirty_enhanced_queries',
            'render_query_callback',
        );
        $rules
            ->class('WP_Block')
            ->loaded(static function (): void {
                $variables = (new \ReflectionMethod('WP_Block', 'render'))->getStaticVariables();
                if (\array_key_exists('root_interactive_block', $variables)) {
                    Isolation::statics('WP_Block::render', 'root_interactive_block');
                }
            });
        $rules->class('WP_Block_Supports')->statics('block_to_render');
        $rules->class('WP_Navigation_Block_Renderer')->statics('?has_submenus');
        $rules->class('WP_Interactivity_API')->instances('?namespace_stack', '?context_stack', '?current_element');
        $rules->class('WP_Embed')->instances(
            'post_ID',
            'usecache',
            'linkifunknown',
            'last_attr',
            'last_url',
            'return_false_on_fail',
        );
        // Each makes its registry at the first call, and queries meanwhile. A second would replace it.
        foreach (['wp_scripts', 'wp_styles', 'wp_script_modules', 'wp_roles'] as $name) {
            $rules->function($name)->around(static fn(Call $call): mixed => (
                isset($GLOBALS[$name]) ? $call->proceed() : Lock::with("WordPress {$name}", $call->proceed(...))
            ));
        }
        // These build what is missing in several steps, and the first stores a menu.
        $builders = [
            'WP_Navigation_Fallback' => ['get_fallback'],
            'WP_Theme_JSON_Resolver' => ['get_core_data', 'get_theme_data', '?get_block_data', 'get_user_data'],
        ];
        foreach ($builders as $class => $methods) {
            foreach ($methods as $method) {
                $rules->class($class)->around($method, static fn(Call $call): mixed => Lock::with(
                    $class,
                    $call->proceed(...),
                ));
            }
        }
        // A block that turns out empty dequeues whatever was enqueued while it was rendered.
        $rules->class('WP_Styles')->instances('queue');
        $rules->class('WP_Scripts')->instances('queue');
        $rules->class('WP_Script_Modules')->instances('?queue');
    }

    private static function defineWrites(Rules $rules): void
    {
        // Each reads, decides and then writes. These arguments name what it writes.
        $subjects = [
            'option' => ['add_option' => [0], 'update_option' => [0], 'delete_option' => [0]],
            'network option' => [
                'add_network_option' => [1],
                'update_network_option' => [1],
                'delete_network_option' => [1],
            ],
            'meta' => ['add_metadata' => [0, 1, 2], 'update_metadata' => [0, 1, 2], 'delete_metadata' => [0, 1, 2]],
            'theme mods' => ['set_theme_mod' => [], 'remove_theme_mod' => []],
            'term' => ['wp_insert_term' => [0, 1]],
            'terms of' => ['wp_set_object_terms' => [0, 2], 'wp_remove_object_terms' => [0, 2]],
        ];
        foreach ($subjects as $kind => $functions) {
            foreach ($functions as $function => $positions) {
                $rules
                    ->function($function)
                    ->around(static fn(Call $call): mixed => Writes::alone($call, $kind, $positions));
            }
        }
        $reads = [
            'get_option' => ['option', [0]],
            'get_network_option' => ['network option', [1]],
            'get_metadata_raw' => ['meta', [0, 1, 2]],
            'term_exists' => ['term', [0, 1]],
        ];
        foreach ($reads as $function => [$kind, $positions]) {
            $rules
                ->function($function)
                ->around(static fn(Call $call): mixed => Writes::after($call, $kind, $positions));
        }
        $rules->function('wp_insert_post')->around(static fn(Call $call): mixed => Writes::slug($call));
        $rules->function('wp_update_post')->around(static fn(Call $call): mixed => Writes::record($call, 'post'));
        $rules->function('wp_insert_user')->around(static fn(Call $call): mixed => Writes::user($call));
        $rules->function('wp_update_user')->around(static fn(Call $call): mixed => Writes::record($call, 'user'));
        $rules
            ->function('wp_update_term_count_now')
            ->around(static fn(Call $call): mixed => Writes::count($call, 'wp_update_term_count_now'));
        $rules
            ->function('wp_update_comment_count_now')
            ->around(static fn(Call $call): mixed => Writes::count($call, 'wp_update_comment_count_now'));
        // The list of what is deferred is emptied across waits, so tasks count at once.
        foreach (['wp_defer_term_counting', 'wp_defer_comment_counting'] as $function) {
            $rules->function($function)->around(static fn(Call $call): mixed => Tasks::$current === 0
                ? $call->proceed()
                : false);
        }

        $rules
            ->function('wp_cache_delete')
            ->before(static fn(Call $call) => Cache::deleting([$call->arguments[0]], $call->argument(1)));
        $rules
            ->function('wp_cache_delete_multiple')
            ->before(static fn(Call $call) => Cache::deleting((array) $call->arguments[0], $call->argument(1)));
        $rules->function('wp_cache_add')->around(static fn(Call $call): mixed => Cache::add($call));
        $rules->function('wp_cache_add_multiple')->around(static fn(Call $call): mixed => Cache::addMany($call));
        $rules->function('wp_cache_set')->before(static fn(Call $call) => Cache::setting($call));
        $rules->function('add_option')->before(static fn(Call $call) => Cache::optionExists($call->arguments[0]));
        $rules
            ->function('add_network_option')
            ->before(static fn(Call $call) => Cache::optionExists($call->arguments[1]));
    }
}
