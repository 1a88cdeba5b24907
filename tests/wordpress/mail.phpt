--TEST--
WordPress on MariaDB: each mail goes to its own recipient, and HTTP calls overlap
--SKIPIF--
<?php require __DIR__ . '/wordpress.inc'; skipWithoutWordPress(); ?>
--FILE--
<?php
require __DIR__ . '/wordpress.inc';

$setUp = <<<'PHP'
    $smtp = new SmtpServer(replyDelay: 1);
    define('SITE_SMTP_PORT', $smtp->port);
    $sent = function () use ($smtp) {
        $mails = array_map(fn ($it) => implode(' ', [...$it['to'], $it['subject'], trim($it['body']), str_contains($it['headers'], 'text/html') ? 'html' : 'text']), $smtp->takeMessages());
        sort($mails);
        say('sent', [...$mails, ...$smtp->takeErrors()]);
    };
    $mail = fn ($name) => wp_mail("$name@shop.test", "for $name", "Dear $name");
    add_filter('wp_mail_from_name', 'ask');
    add_action('phpmailer_init', 'ask');

    PHP;
compareRuns($setUp . <<<'PHP'
    check('first mails', ...jobs(['ann', 'bob', 'reject'], $mail));
    $sent();
    $mail('outside');
    check('with a mailer', fn () => $mail('ann'), function () use ($mail) {
        add_filter('wp_mail_content_type', $html = fn () => 'text/html');
        $isSent = $mail('bob');
        remove_filter('wp_mail_content_type', $html);
        return $isSent;
    }, fn () => $mail('cat'));
    $sent();
    check('in a transaction', fn () => $mail('ann'), fn () => [$wpdb->query('START TRANSACTION'), $mail('bob'), $wpdb->query('COMMIT')]);
    $sent();
    $phpmailer = new class (true) extends PHPMailer\PHPMailer\PHPMailer {};
    check('a plugin\'s mailer', ...jobs(['ann', 'bob'], $mail));
    $sent();

    $http = new LoopbackServer();
    $count = defined('SERIAL') ? 1 : 3;
    check('HTTP', ...jobs(['a', 'b', 'c'], fn ($text) => wp_remote_retrieve_body(wp_remote_get($http->url("/barrier/all/$count/$text")))));
    check('posts and errors', fn () => wp_remote_post($http->url('/echo/x'), ['body' => 'y'])['body'], fn () => is_wp_error(wp_remote_get($http->url('/close'))), fn () => wp_remote_get($http->url('/redirect/status/404'))['response']['code']);
    PHP);

echo inWordPress($setUp . <<<'PHP'
    add_action('phpmailer_init', fn ($mailer) => $mailer->SMTPKeepAlive = true);
    $mail('outside');
    $scheduler = new Scheduler();
    $cut = $scheduler->spawn(fn () => wp_mail(['secret@shop.test', 'stall.cut@shop.test'], 'cut', 'cut'));
    while ($smtp->arrived('cut') === 0) {
        $scheduler->sleep(0.005);
    }
    say('others go on', $scheduler->all([fn () => get_the_title(101)]));
    $cut->cancel();
    $scheduler->run();
    $mail('next');
    $sent();
    PHP);
?>
--EXPECT--
first mails: [true,true,false]
sent: ["ann@shop.test for ann Dear ann text","bob@shop.test for bob Dear bob text"]
with a mailer: [true,true,true]
sent: ["ann@shop.test for ann Dear ann text","bob@shop.test for bob Dear bob html","cat@shop.test for cat Dear cat text","outside@shop.test for outside Dear outside text"]
in a transaction: [true,[0,true,0]]
sent: ["ann@shop.test for ann Dear ann text","bob@shop.test for bob Dear bob text"]
a plugin's mailer: [true,true]
sent: ["ann@shop.test for ann Dear ann text","bob@shop.test for bob Dear bob text"]
HTTP: ["a","b","c"]
posts and errors: ["xy",true,404]
without the package: as serial
with the package: as serial
others go on: ["tea 1"]
sent: ["next@shop.test for next Dear next text","outside@shop.test for outside Dear outside text"]
