--TEST--
ext-ldap parks only its task
--EXTENSIONS--
ldap
openssl
pcntl
--SKIPIF--
<?php
require __DIR__ . '/support/Slapd.php';
Slapd::skipIfMissing();
?>
--FILE--
<?php
require __DIR__ . '/support/Slapd.php';

$server = new Slapd();
$reading = fn (string $scheme, Closure $prepare) => new BlockingCall(
    latch: fn () => new ProxyLatch(),
    client: function (ProxyLatch $latch) use ($server, $scheme, $prepare) {
        $port = $latch->before($scheme === 'ldaps' ? $server->securePort : $server->port);
        $link = Slapd::link("{$scheme}://127.0.0.1:{$port}");
        inTask(fn () => $prepare($link));

        return [$link, $port];
    },
    call: function (array $client, ProxyLatch $latch, string $token) {
        $latch->hold($client[1]);

        return Slapd::echo($client[0], $token);
    },
    close: fn (array $client) => ldap_unbind($client[0]),
    shared: true,
);
$calls = [
    'plain' => $reading('ldap', fn (LDAP\Connection $link) => Slapd::bind($link, 'alice')),
    'StartTLS' => $reading('ldap', ldap_start_tls(...)),
    'ldaps, in its handshake' => $reading('ldaps', fn () => null),
    'the same, with a network timeout' => $reading('ldaps', fn (LDAP\Connection $link) => ldap_set_option($link, LDAP_OPT_NETWORK_TIMEOUT, 3600)),
];
showEndings($calls);
showContract($calls);

$link = $server->connect('admin');
$withError = fn (Closure $call) => fn () => [$call(), ldap_errno($link), ldap_error($link)];
$silent = stream_socket_server('tcp://127.0.0.1:0');
showParity([
    'a search' => fn () => ldap_get_entries($link, ldap_search($link, 'ou=people,dc=test', 'sn=*', ['cn'])),
    'a large value' => fn () => [
        ldap_mod_replace($link, Slapd::dn('carol'), ['description' => str_repeat('x', 1_000_000)]),
        strlen(ldap_get_entries($link, ldap_read($link, Slapd::dn('carol'), 'sn=*'))[0]['description'][0]),
    ],
    'an error' => $withError(fn () => ldap_delete($link, Slapd::dn('nobody'))),
    'a limit' => $withError(fn () => ldap_count_entries($link, ldap_list($link, 'ou=people,dc=test', 'sn=*', sizelimit: 1))),
    'a wrong password' => fn () => ldap_bind($server->connect('alice'), Slapd::dn('alice'), 'wrong'),
    'refused' => fn () => ldap_bind(Slapd::link('ldap://127.0.0.1:' . refusingPort())),
    'the client times out' => function () use ($silent) {
        ldap_set_option($link = Slapd::link('ldap://127.0.0.1:' . portOf($silent)), LDAP_OPT_TIMEOUT, 0);

        return ldap_bind($link);
    },
]);

section('libldap has one mutex for all name lookups');
$scheduler = new Scheduler();
show('three at once', $scheduler->all(array_fill(0, 3, fn () => Slapd::bind(Slapd::link("ldap://localhost:{$server->port}"), 'bob'))));
?>
--EXPECT--
endings: [exit()] [fatal error] [uncaught exception] [exit() outside tasks]
plain: overlap cancel deadline close share queue
StartTLS: overlap cancel deadline close share queue
ldaps, in its handshake: overlap cancel deadline close share queue
the same, with a network timeout: overlap cancel deadline close share queue
same as in plain PHP: 7 of 7
-- libldap has one mutex for all name lookups
three at once: [true, true, true]
