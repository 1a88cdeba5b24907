--TEST--
A Symfony application's services give tasks what they give serial code
--EXTENSIONS--
curl
pdo_mysql
redis
--SKIPIF--
<?php
require __DIR__ . '/app/autoload.php';
skipWithout(...SYMFONY_PARTS);
?>
--FILE--
<?php
require __DIR__ . '/support.php';

compareScenarios('services', ['tasks', 'package', 'debug']);
?>
--EXPECT--
a public service with a setter: [[true, true, true], ["built public", "built Credentials"]]
a private and a lazy service: [["configured", "configured", "configured", "configured"], ["built private", "built lazy"]]
sub-requests: ["[pen: pen=pen Hallo /de/product/pen, Hello]", "[cup: cup=cup Salut /fr/product/cup, Hello]", "[hat: hat=hat Hello /en/product/hat, Hello]"]
locales: [["Hallo", "/de/product/x"], ["Salut", "/fr/product/x"]]
the router's host: ["http://a.test/run", "http://b.test/run"]
the router's context: ["http://a.test/run", "http://b.test/run"]
a lazy firewall: [["guest", "guest", "guest"], "guest", ["authenticated"]]
another user: [true, false]
isGrantedForUser: [true, false]
violations: [["nobody is unknown"], [], ["other is unknown"]]
forms: ["(one)(ONE) ERROR: one is unknown", "(two)(TWO) ERROR: two is unknown"]
the sandbox: ["ab", "aB"]
Twig's time zone: ["09", "19"]
one cache key: [["computed", "computed", "computed", "computed"], ["computed", "computed"]]
a cache key that fails: ["throws Failure(down)", "second"]
messages after the current one: [[["a order", "a receipt"], "throws HandlerFailedException", ["c order", "c receipt"]], []]
messages of a handler's children: ["x order", "x receipt"]
mail: [[null, "throws UnexpectedResponseException", null, null], ["de@example.test Hallo de /de/product/x", "en@example.test Hello en /en/product/x", "fr@example.test Salut fr /fr/product/x"], []]
a deadline stays a deadline: ["throws TimeoutException", "throws TimeoutException", "throws TimeoutException", "throws TimeoutException"]
HTTP: ["one", "throws ClientException", "moved", "two"]
exit status: 0
