<?php

require_once __DIR__ . '/../support/serial.php';
require_once __DIR__ . '/../support/LoopbackServer.php';
require_once __DIR__ . '/../support/SmtpServer.php';

function runJobs(callable ...$jobs): array
{
    return defined('SERIAL') ? array_map(fn ($job) => $job(), $jobs) : (new Scheduler())->all($jobs);
}

/** Prints the jobs' results, and the caller's state afterwards. */
function check(string $label, callable ...$jobs): void
{
    say($label, runJobs(...$jobs));
    global $wpdb, $wp_filter, $wp_current_filter, $shortcode_tags;
    $hooks = [];
    foreach ($wp_filter as $name => $hook) {
        foreach ($name === 'query' ? [] : $hook->callbacks as $priority => $callbacks) {
            foreach ($callbacks as ['function' => $callback]) {
                $hooks[] = "$name $priority " . (is_string($callback) ? $callback : get_debug_type($callback));
            }
        }
    }
    // Whether lazy loading is still pending depends on the order.
    $hooks = preg_grep('/^get_\w+_metadata 10 array/', $hooks, PREG_GREP_INVERT);
    sort($hooks);
    say("state after $label", [
        get_current_user_id(), get_current_blog_id(), $wpdb->posts, $wpdb->suppress_errors, get_locale(), __('Hello'),
        get_the_ID(), $wp_current_filter, count($shortcode_tags), md5(implode($hooks)),
    ]);
}

function say(string $label, mixed $value): void
{
    echo "$label: ", json_encode($value, JSON_UNESCAPED_SLASHES | JSON_UNESCAPED_UNICODE), "\n";
}

/** One job for each item. */
function jobs(array $items, Closure $work): array
{
    return array_map(fn ($item) => fn () => $work($item), $items);
}

/** A real wait, as a plugin's callback might make. It returns its argument, so that it can be a filter. */
function ask(mixed $value = null): mixed
{
    $GLOBALS['wpdb']->query('DO SLEEP(0.002)');
    pause();
    return $value;
}
