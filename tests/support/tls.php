<?php

declare(strict_types=1);

require_once __DIR__ . '/core.php';

/** The path of a new self-signed certificate for "localhost", with its key. */
function selfSignedCertificate(): string
{
    // Our own configuration, because the system's may be missing.
    $options = [
        'config' => temporaryFile("[req]\ndefault_bits = 2048\ndistinguished_name = name\n[name]\n"),
        'private_key_type' => OPENSSL_KEYTYPE_EC,
        'curve_name' => 'prime256v1',
        'digest_alg' => 'sha256',
    ];
    $key = openssl_pkey_new($options);
    $request = openssl_csr_new(['commonName' => 'localhost'], $key, $options);
    openssl_x509_export(openssl_csr_sign($request, null, $key, 1, $options), $certificatePem);
    openssl_pkey_export($key, $keyPem, null, $options);

    return temporaryFile($certificatePem . $keyPem);
}

/** @return list<resource> The client and the server end of a non-blocking TLS connection on loopback. */
function tlsPair(): array
{
    $certificate = selfSignedCertificate();
    [$client, $server] = tcpPair();
    stream_context_set_option($server, 'ssl', 'local_cert', $certificate);
    stream_context_set_option($client, 'ssl', 'cafile', $certificate);
    stream_context_set_option($client, 'ssl', 'peer_name', 'localhost');

    // Each call returns 0 until the other end has had its turn.
    $clientDone = $serverDone = 0;
    while ($clientDone === 0 || $serverDone === 0) {
        if ($clientDone === 0) {
            $clientDone = stream_socket_enable_crypto($client, true, STREAM_CRYPTO_METHOD_TLS_CLIENT);
        }
        if ($serverDone === 0) {
            $serverDone = stream_socket_enable_crypto($server, true, STREAM_CRYPTO_METHOD_TLS_SERVER);
        }
        if ($clientDone === false || $serverDone === false) {
            throw new Failure('TLS handshake failed');
        }
    }

    return [$client, $server];
}
