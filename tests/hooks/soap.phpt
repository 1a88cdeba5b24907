--TEST--
SoapClient's calls and its WSDL fetch park only their task
--EXTENSIONS--
curl
openssl
pcntl
soap
sockets
--INI--
soap.wsdl_cache_enabled=0
--FILE--
<?php
require __DIR__ . '/support/soap.php';

class Wrapping extends SoapClient
{
    public function __doRequest($request, $location, $action, $version, $oneWay = false, $parser = null): ?string
    {
        return parent::__doRequest($request, $location, $action, $version, $oneWay);
    }
}

class OverCurl extends SoapClient
{
    public function __doRequest($request, $location, $action, $version, $oneWay = false, $parser = null): ?string
    {
        return curl_exec(curlHandle($location));
    }
}

$server = new LoopbackServer();
$calling = fn (string $class, string $route = 'stall', string $url = 'url') => new BlockingCall(
    latch: fn () => new ServerLatch($server),
    call: fn (SoapClient $client, ServerLatch $latch, string $token) => soapGet($client, $server->$url($latch->path(soapReply($token), $route))),
    client: fn () => new $class(null, soapOptions($server)),
    shared: true,
);
$loading = fn (string $route, array $options = []) => new BlockingCall(
    latch: fn () => new ServerLatch($server),
    call: fn ($client, ServerLatch $latch, string $token) => operationOf(new SoapClient($server->url($latch->path(wsdl($token), $route)), $options)),
);
$calls = [
    '__soapCall' => $calling(SoapClient::class),
    'in the body' => $calling(SoapClient::class, 'stall-midway'),
    'HTTPS' => $calling(SoapClient::class, url: 'secureUrl'),
    'an override' => $calling(Wrapping::class),
    'an override over curl' => $calling(OverCurl::class),
    '__call' => new BlockingCall(
        latch: fn () => new ServerLatch($server),
        call: function (SoapClient $client, ServerLatch $latch, string $token) use ($server) {
            $client->__setLocation($server->url($latch->path(soapReply($token))));

            return $client->get();
        },
        client: fn () => new SoapClient($server->url('/echo/' . wsdl('get'))),
        shared: true,
    ),
    'WSDL' => $loading('stall'),
    'WSDL, in the body' => $loading('stall-midway'),
    'WSDL, without exceptions' => $loading('stall', ['exceptions' => false]),
];
showEndings($calls);
showContract($calls);

$get = fn (string $path, array $options = []) => fn () => soapGet(new SoapClient(null, $options + soapOptions($server)), $server->url($path));
showParity([
    'a fault' => $get('/delay/1/' . soapFault('no')),
    'a fault that is returned' => fn () => $get('/delay/1/' . soapFault('no'), ['exceptions' => false])()->getMessage(),
    'redirected' => $get('/redirect/delay/1/' . soapReply('moved')),
    '500' => $get('/status/500'),
    'not XML' => $get('/delay/1/text'),
    'truncated' => $get('/truncate/' . soapReply('half')),
    'reset' => $get('/reset'),
    'refused' => fn () => soapGet(new SoapClient(null, soapOptions($server)), 'http://127.0.0.1:' . refusingPort()),
    'output headers after a fault' => function () use ($server) {
        $headers = 'unset';
        try {
            (new SoapClient(null, soapOptions($server)))->__soapCall('get', [], ['location' => $server->url('/reset')], null, $headers);
        } catch (SoapFault) {
            return $headers;
        }
    },
    'a missing WSDL' => fn () => new SoapClient($server->url('/status/404')),
    'a broken WSDL' => fn () => new SoapClient($server->url('/delay/1/%3Ca%3E')),
]);
?>
--EXPECT--
endings: [exit()] [fatal error] [uncaught exception] [exit() outside tasks]
__soapCall: overlap cancel deadline share queue
in the body: overlap cancel deadline share queue
HTTPS: overlap cancel deadline share queue
an override: overlap cancel deadline share queue
an override over curl: overlap cancel deadline share queue
__call: overlap cancel deadline share queue
WSDL: overlap cancel deadline
WSDL, in the body: overlap cancel deadline
WSDL, without exceptions: overlap cancel deadline
same as in plain PHP: 11 of 11
