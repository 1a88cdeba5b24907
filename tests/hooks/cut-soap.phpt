--TEST--
A SOAP call or a WSDL fetch may be cancelled at any byte, and leaves no stale reply
--EXTENSIONS--
openssl
soap
sockets
--INI--
soap.wsdl_cache_enabled=0
--FILE--
<?php
require __DIR__ . '/support/cuts.php';
require __DIR__ . '/support/soap.php';

$server = new LoopbackServer();
foreach (['http://127.0.0.1' => ['tcp', 1], 'https://localhost' => ['tls', 61]] as $site => [$transport, $stride]) {
    $get = fn (string $token, stdClass $kept) => soapGet($kept->client, "{$site}:{$kept->port}/redirect/delay/0/" . soapReply($token));
    showCuts(
        "a call, {$transport}",
        $server->port($transport),
        function (int $port, string $token, stdClass $kept) use ($get, $server) {
            [$kept->port, $kept->client] = [$port, new SoapClient(null, soapOptions($server))];

            return $get($token, $kept);
        },
        fn (string $token, stdClass $kept) => $get($token, $kept) === $token,
        $stride,
    );
}
$load = fn (string $token, stdClass $kept) => operationOf(new SoapClient("http://127.0.0.1:{$kept->port}/echo/" . wsdl($token)));
showCuts(
    'a WSDL',
    $server->port(),
    function (int $port, string $token, stdClass $kept) use ($load) {
        $kept->port = $port;

        return $load($token, $kept);
    },
    fn (string $token, stdClass $kept) => $load($token, $kept) === $token,
    7,
);
?>
--EXPECT--
a call, tcp: ["cut, then whole"]
a call, tls: ["cut, then whole"]
a WSDL: ["cut, then whole"]
