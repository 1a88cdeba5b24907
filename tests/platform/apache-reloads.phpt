--TEST--
mod_php keeps its hooks through graceful reloads, also those of MySQL
--EXTENSIONS--
openssl
--SKIPIF--
<?php
require __DIR__ . '/support/servers.php';
if (apacheModule() === null) {
    exit('skip this PHP has no Apache module');
}
?>
--FILE--
<?php
require __DIR__ . '/support/servers.php';

$server = new LoopbackServer();
putenv('SERVER_URL=' . $server->url(''));
foreach (['fiber_scheduler.races=0', 'fiber_scheduler.races=1'] as $setting) {
    section($setting);
    $apache = new Apache($setting);
    for ($reloads = 0; $reloads <= 4; $reloads++) {
        echo "after {$reloads}: ", implode('', array_unique((new Scheduler())->all(array_fill(0, 4, fn () => $apache->get('/page.php')))));
        $apache->reloadGracefully();
    }
    show('complaints', $apache->complaints());
    unset($apache);
}
?>
--EXPECT--
-- fiber_scheduler.races=0
after 0: ok
after 1: ok
after 2: ok
after 3: ok
after 4: ok
complaints: []
-- fiber_scheduler.races=1
after 0: ok
after 1: ok
after 2: ok
after 3: ok
after 4: ok
complaints: []
