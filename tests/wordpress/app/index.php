<?php

declare(strict_types=1);

// A shop's page of thirteen parts, for PageRunner.

require __DIR__ . '/../../support/page/PageRequest.php';

$shopRequest = new PageRequest();
define('SITE_CONNECTIONS', $shopRequest->hasPackage ? 8 : 0);
define('SITE_SMTP_PORT', $shopRequest->smtpPort);
require __DIR__ . '/wp-config.php';

/** @return array{int, string} How many posts the category has, and the title of one. */
function newestIn(string $category, float $delay): array
{
    $slow = static fn(string $join): string => "{$join} JOIN (SELECT SLEEP({$delay})) AS pause";
    add_filter('posts_join', $slow);
    $query = new WP_Query(['category_name' => $category, 'posts_per_page' => 1]);
    remove_filter('posts_join', $slow);
    $query->the_post();
    $title = get_the_title();
    wp_reset_postdata();

    return [$query->found_posts, $title];
}

function addQueries(PageRequest $request, wpdb $wpdb): void
{
    [$token, $delay] = [$request->token, $request->delay];
    foreach (['tea' => 3, 'coffee' => 5] as $drink => $count) {
        $request->part($drink, [$count, "{$drink} {$count}"], static fn(): array => newestIn($drink, $delay));
    }
    foreach (['stock', 'orders'] as $name) {
        $sql = 'SELECT CONCAT(%s, %d), SLEEP(%f)';
        $request->part($name, "{$name}{$token}", static fn(): ?string => $wpdb->get_var($wpdb->prepare(
            $sql,
            $name,
            $token,
            $delay,
        )));
    }
    $request->part('visit', (string) $token, static function () use ($wpdb, $token, $delay): ?string {
        $wpdb->query($wpdb->prepare('INSERT INTO visits (token) VALUES (%d + SLEEP(%f))', $token, $delay));
        return $wpdb->get_var("SELECT token FROM visits WHERE id = {$wpdb->insert_id}");
    });
    $user = 1 + ($token % 3);
    $request->part('account', [$user, $user === 1], static function () use ($wpdb, $user, $delay): array {
        wp_set_current_user($user);
        $wpdb->query("DO SLEEP({$delay})");
        $seen = [get_current_user_id(), current_user_can('manage_options')];
        wp_set_current_user(0);
        return $seen;
    });
}

function addOthers(PageRequest $request): void
{
    $post = 101 + ($request->token % 15);
    $request->part('price', (string) ($post * 2), static fn(): mixed => get_post_meta($post, 'price', true));
    $request->part('name', 'Shop', static fn(): mixed => get_option('blogname'));
    $request->part('banner', false, static fn(): mixed => get_transient("banner{$request->token}"));
    foreach (['reviews', 'rates', 'shipping'] as $name) {
        $text = $name . $request->token;
        $request->part($name, $text, static fn(): string => wp_remote_retrieve_body(wp_remote_get($request->url(
            $text,
        ))));
    }
    $request->mail(
        'receipt',
        static fn(string $to): bool => (
            wp_mail($to, "For {$to}", "Dear {$to}") || throw new RuntimeException('not sent')
        ),
    );
}

addQueries($shopRequest, $wpdb);
addOthers($shopRequest);
echo
    $shopRequest->respond(static fn(): array => array_keys(array_filter([
        'a user is left' => get_current_user_id() !== 0,
        'a filter is left' => has_filter('posts_join'),
        'a hook is still running' => doing_filter(),
        'HTML is no longer filtered' => has_filter('content_save_pre', 'wp_filter_post_kses') === false,
        'the next query is wrong' => $wpdb->get_var("SELECT {$shopRequest->token}") !== (string) $shopRequest->token,
    ])))
;
