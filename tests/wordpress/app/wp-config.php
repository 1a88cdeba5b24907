<?php

declare(strict_types=1);

// Loads WordPress, with the settings that Site puts in the environment. Include it at the top level.

define('ABSPATH', getenv('TEST_WORDPRESS') . '/');
define('WP_CONTENT_DIR', __DIR__ . '/wp-content');
define('WP_LANG_DIR', getenv('SITE_LANGUAGES'));
define('DB_HOST', '127.0.0.1:' . getenv('TEST_MYSQL_PORT'));
define('DB_NAME', getenv('SITE_DATABASE'));
define('DB_USER', 'test');
define('DB_PASSWORD', 'test');
define('DB_CHARSET', 'utf8mb4');
define('DB_COLLATE', '');
define('WP_DEFAULT_THEME', 'shop');
define('WP_DEBUG', true);
define('WP_DEBUG_DISPLAY', null);

// WordPress would otherwise call home for updates, and itself for cron.
define('WP_HTTP_BLOCK_EXTERNAL', true);
define('WP_ACCESSIBLE_HOSTS', '127.0.0.1');
define('DISABLE_WP_CRON', true);
define('AUTOMATIC_UPDATER_DISABLED', true);

if (getenv('SITE_IS_NETWORK') === '1') {
    define('MULTISITE', true);
    define('SUBDOMAIN_INSTALL', false);
    define('DOMAIN_CURRENT_SITE', 'shop.test');
    define('PATH_CURRENT_SITE', '/');
}

// WordPress is older than some PHPs that it runs on.
set_error_handler(
    static fn(int $level, string $_, string $file): bool => $level === E_DEPRECATED
    && str_starts_with($file, dirname(ABSPATH)),
);

$_SERVER =
    ['REMOTE_ADDR' => '127.0.0.1', 'HTTP_HOST' => 'shop.test', 'SERVER_NAME' => 'shop.test', 'REQUEST_URI' => '/']
    + $_SERVER;
$table_prefix = 'wp_';
require ABSPATH . 'wp-settings.php';
