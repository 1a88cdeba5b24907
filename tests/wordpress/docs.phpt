--TEST--
WordPress on MariaDB: every recipe of docs/wordpress.md works
--SKIPIF--
<?php require __DIR__ . '/wordpress.inc'; skipWithoutWordPress(); ?>
--FILE--
<?php
require __DIR__ . '/wordpress.inc';

preg_match_all('/^```php\n(.*?)^```/ms', file_get_contents(__DIR__ . '/../../docs/wordpress.md'), $blocks);
[$page, $boot, $failures, $mail] = $blocks[1];
show('recipes', count($blocks[1]));

$package = __DIR__ . '/../../php/src/WordPress';
$prefix = array_key_first(json_decode(file_get_contents("$package/composer.json"), true)['autoload']['psr-4']);
$autoload = temporaryFile(sprintf(
    '<?php spl_autoload_register(fn ($class) => str_starts_with($class, %1$s) && require %2$s . substr($class, strlen(%1$s)) . ".php");',
    var_export($prefix, true),
    var_export("$package/", true),
));
$boot = str_replace("WP_CONTENT_DIR . '/vendor/autoload.php'", var_export($autoload, true), $boot);

echo inWordPress(implode("\n", [
    $boot,
    '$http = new LoopbackServer(); $reviewsUrl = $http->url("/echo/good");',
    $page,
    'say("page", [count($page["posts"]), $page["drafts"], $page["reviews"]]);',
    $failures,
    '$s = new Scheduler(); $s->spawn(fn () => throw new Failure("lost"), name: "audit"); $s->run(); say("failure", get_option("last_failure"));',
    '$smtp = new SmtpServer(); define("SITE_SMTP_PORT", $smtp->port);',
    $mail,
    '$mails = array_map(fn ($it) => $it["to"][0] . (str_contains($it["headers"], "text/html") ? " html" : " text"), $smtp->takeMessages()); sort($mails); say("mail", $mails);',
]));
?>
--EXPECT--
recipes: 4
page: [3,"1","good"]
failure: "audit: lost"
mail: ["ann@shop.test html","bob@shop.test text"]
