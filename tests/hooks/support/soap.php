<?php

// The test server gives back the text in a path, so these make the paths of replies and of WSDLs.

declare(strict_types=1);

require_once __DIR__ . '/hooks.php';

function envelope(string $body): string
{
    return rawurlencode(
        "<e:Envelope xmlns:e='http://schemas.xmlsoap.org/soap/envelope/'><e:Body>{$body}</e:Body></e:Envelope>",
    );
}

function soapReply(string $token): string
{
    return envelope("<getResponse><r>{$token}</r></getResponse>");
}

function soapFault(string $token): string
{
    return envelope("<e:Fault><faultcode>e:Server</faultcode><faultstring>{$token}</faultstring></e:Fault>");
}

/** Describes one operation of that name, which returns a string. */
function wsdl(string $operation): string
{
    return rawurlencode(<<<XML
        <definitions xmlns='http://schemas.xmlsoap.org/wsdl/' xmlns:s='http://schemas.xmlsoap.org/wsdl/soap/'
            xmlns:x='http://www.w3.org/2001/XMLSchema' xmlns:t='urn:t' targetNamespace='urn:t'>
        <message name='i'/><message name='o'><part name='r' type='x:string'/></message>
        <portType name='p'><operation name='{$operation}'><input message='t:i'/><output message='t:o'/></operation></portType>
        <binding name='b' type='t:p'><s:binding style='rpc' transport='http://schemas.xmlsoap.org/soap/http'/>
        <operation name='{$operation}'><s:operation soapAction=''/></operation></binding>
        <service name='s'><port name='p' binding='t:b'><s:address location='urn:nowhere'/></port></service>
        </definitions>
        XML);
}

/** @return array<string, mixed> For a client without a WSDL. */
function soapOptions(LoopbackServer $server): array
{
    return ['location' => 'urn:nowhere', 'uri' => 'urn:t', 'trace' => true, 'stream_context' => $server->context()];
}

function soapGet(SoapClient $client, string $url): mixed
{
    return $client->__soapCall('get', [], ['location' => $url]);
}

/** The name of the operation that the client's WSDL has. */
function operationOf(SoapClient $client): string
{
    return substr($client->__getFunctions()[0], strlen('string '), -strlen('()'));
}
