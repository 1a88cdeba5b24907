--TEST--
ext-ldap survives a cancellation at any byte, and never goes on with another reply or identity
--EXTENSIONS--
ldap
openssl
--SKIPIF--
<?php
require __DIR__ . '/support/Slapd.php';
Slapd::skipIfMissing();
?>
--FILE--
<?php
require __DIR__ . '/support/Slapd.php';
require __DIR__ . '/support/cuts.php';

$server = new Slapd();
$talk = fn (string $scheme, bool $startsTls = false) => function (int $port, string $token, stdClass $kept) use ($scheme, $startsTls) {
    $link = $kept->link = Slapd::link("{$scheme}://127.0.0.1:{$port}");
    $startsTls && ldap_start_tls($link);
    $kept->isBound = Slapd::bind($link, 'alice');
    ldap_list([$link], 'ou=people,dc=test', 'sn=*', ['cn']);

    return Slapd::echo($link, $token);
};
$reuse = fn (string $token, stdClass $kept) => givesTokenOrFails(
    $token,
    fn () => Slapd::echoed($kept->link, ldap_read([$kept->link], "cn={$token},ou=echo,dc=test", 'objectClass=*')[0]),
    fn () => Slapd::echo($kept->link, $token),
    fn () => isset($kept->isBound) && ldap_exop_whoami($kept->link) === '' ? 'anonymous' : false,
) && ldap_unbind($kept->link);

showCuts('plain', $server->port, $talk('ldap'), $reuse);
showCuts('StartTLS', $server->port, $talk('ldap', true), $reuse, stride: 13);
showCuts('ldaps', $server->securePort, $talk('ldaps'), $reuse, stride: 13);
?>
--EXPECT--
plain: ["cut, then whole"]
StartTLS: ["cut, then whole"]
ldaps: ["cut, then whole"]
