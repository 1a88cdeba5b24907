--TEST--
A curl transfer may be cancelled at any byte, and leaves no stale reply
--EXTENSIONS--
curl
openssl
sockets
--FILE--
<?php
require __DIR__ . '/support/cuts.php';

$server = new LoopbackServer();
$inMulti = function (stdClass $kept): string|false {
    curl_multi_add_handle($kept->multi ??= curl_multi_init(), $kept->easy);
    try {
        runMulti($kept->multi);

        return curl_multi_getcontent($kept->easy);
    } finally {
        curl_multi_remove_handle($kept->multi, $kept->easy);
    }
};
$withNewHandle = function (stdClass $kept): string|false {
    if (!isset($kept->share)) {
        curl_share_setopt($kept->share = curl_share_init(), CURLSHOPT_SHARE, CURL_LOCK_DATA_CONNECT);
    }
    curl_setopt($copy = clone $kept->easy, CURLOPT_SHARE, $kept->share);

    return curl_exec($copy);
};
$runs = ['curl_exec' => fn (stdClass $kept) => curl_exec($kept->easy), 'multi' => $inMulti, 'share' => $withNewHandle];
foreach (['http://127.0.0.1' => ['tcp', 1], 'https://localhost' => ['tls', 61]] as $site => [$transport, $stride]) {
    foreach ($runs as $name => $run) {
        $fetch = function (string $token, stdClass $kept) use ($run, $site) {
            curl_setopt($kept->easy, CURLOPT_URL, "{$site}:{$kept->port}/redirect/echo/{$token}");

            return $run($kept);
        };
        showCuts(
            "{$name}, {$transport}",
            $server->port($transport),
            function (int $port, string $token, stdClass $kept) use ($fetch, $server) {
                $kept->port = $port;
                $kept->easy = curlHandle('', [CURLOPT_CAINFO => $server->certificate, CURLOPT_FOLLOWLOCATION => true]);

                return $fetch($token, $kept);
            },
            fn (string $token, stdClass $kept) => $fetch($token, $kept) === $token,
            $stride,
        );
    }
}
?>
--EXPECT--
curl_exec, tcp: ["cut, then whole"]
multi, tcp: ["cut, then whole"]
share, tcp: ["cut, then whole"]
curl_exec, tls: ["cut, then whole"]
multi, tls: ["cut, then whole"]
share, tls: ["cut, then whole"]
