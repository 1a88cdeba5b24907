--TEST--
Tasks that wait inside SoapClient::__doRequest() overlap, and each reply is decoded by its own client
--EXTENSIONS--
soap
--FILE--
<?php
require __DIR__ . '/../support/serial.php';

class Client extends SoapClient
{
    public int $turns;

    public function __doRequest($request, $location, $action, $version, $oneWay = false, $parser = null): ?string
    {
        echo "sends\n";
        pause($this->turns);
        echo "receives\n";
        return '<e:Envelope xmlns:e="http://schemas.xmlsoap.org/soap/envelope/" xmlns:t="urn:t"'
            . ' xmlns:i="http://www.w3.org/2001/XMLSchema-instance"><e:Body><t:getResponse>'
            . "<r i:type='t:Thing'>{$this->turns}</r></t:getResponse></e:Body></e:Envelope>";
    }
}
$call = fn (string $name, int $turns) => function () use ($name, $turns) {
    $decode = fn (string $xml) => pause() . "{$name} decoded " . strip_tags($xml);
    $types = [['type_ns' => 'urn:t', 'type_name' => 'Thing', 'from_xml' => $decode]];
    $client = new Client(null, ['location' => 'urn:nowhere', 'uri' => 'urn:t', 'typemap' => $types]);
    $client->turns = $turns;
    return $client->get();
};
$isHandling = fn () => use_soap_error_handler(false);
show('results', (new Scheduler())->all([$call('a', 1), $call('b', 3), $isHandling]));
show('afterwards', [$isHandling(), @file_get_contents(__DIR__ . '/missing')]);
?>
--EXPECT--
sends
sends
receives
receives
results: ["a decoded 1", "b decoded 3", false]
afterwards: [false, false]
