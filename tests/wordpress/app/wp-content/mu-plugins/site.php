<?php

declare(strict_types=1);

// Keeps all traffic on the test's own servers, and boots the package if the test asks for it.

add_filter(
    'pre_http_request',
    static fn(mixed $response, array $_, string $url): mixed => preg_match('~^http://127\.0\.0\.1:\d+/~', $url) === 1
        ? $response
        : new WP_Error('not_a_test_server', $url),
    10,
    3,
);
add_action('http_api_curl', static fn(CurlHandle $handle): bool => curl_setopt($handle, CURLOPT_PROXY, ''));

add_filter('pre_wp_mail', static fn(mixed $result): mixed => defined('SITE_SMTP_PORT') ? $result : true);
add_action('phpmailer_init', static function (PHPMailer\PHPMailer\PHPMailer $mailer): void {
    $mailer->isSMTP();
    $mailer->Host = '127.0.0.1';
    $mailer->Port = SITE_SMTP_PORT;
    $mailer->SMTPAutoTLS = false;
});

if (defined('SITE_CONNECTIONS') && SITE_CONNECTIONS > 0) {
    require_once __DIR__ . '/../../../../../php/src/WordPress/Plugin.php';
    Scheduler\WordPress\Plugin::boot(SITE_CONNECTIONS);
}
