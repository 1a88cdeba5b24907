--TEST--
Tasks that share an LDAP link each have their own identity, errors and pages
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

[$server, $scheduler] = [new Slapd(), new Scheduler()];
$link = $server->connect('carol');
$askTwice = function () use (&$link, $scheduler) {
    $first = Slapd::user($link);
    letTasksPark($scheduler);

    return [$first, ...$scheduler->all([fn () => Slapd::user($link)])];
};
$after = fn (Closure $bind) => function () use ($bind, $scheduler, $askTwice) {
    $bind();
    letTasksPark($scheduler);

    return $askTwice();
};
show('identities', $scheduler->all([
    'the one from outside tasks' => $askTwice,
    'bind' => $after(fn () => Slapd::bind($link, 'alice')),
    'bind_ext' => $after(fn () => ldap_bind_ext($link, Slapd::dn('bob'), 'bob')),
    'refused' => $after(fn () => @ldap_bind($link, Slapd::dn('bob'), 'wrong')),
    'refused in bind_ext' => $after(fn () => ldap_bind_ext($link, Slapd::dn('bob'), 'wrong')),
]));
inTask(fn () => Slapd::bind($link, 'bob'));
show('a login outlasts its task', inTask(fn () => Slapd::user($link)));

inTask(function () use ($link, $server, $scheduler) {
    Slapd::bind($link, 'alice');
    $scheduler->all([fn () => Slapd::bind($link, 'carol')]);
    ldap_mod_replace($server->connect('admin'), Slapd::dn('alice'), ['userPassword' => 'changed']);
    showMentions('one that cannot be repeated', thrownBy(fn () => Slapd::user($link))->getMessage(), 'could not be repeated');
    ldap_bind($link, Slapd::dn('alice'), 'changed');
    show('bound again', Slapd::user($link));
});

$link = $server->connect('bob');
$outcomeOf = fn (Closure $call) => function () use ($call, $link, $scheduler) {
    @$call();
    $scheduler->all([fn () => ldap_read($link, 'dc=test', 'o=*')]);
    ldap_get_option($link, LDAP_OPT_MATCHED_DN, $matched);

    return [ldap_errno($link), ldap_error($link), $matched];
};
show('errors', $scheduler->all([
    $outcomeOf(fn () => ldap_read($link, Slapd::dn('nobody'), 'sn=*')),
    $outcomeOf(fn () => ldap_delete($link, Slapd::dn('carol'))),
]));

$pages = function () use ($link) {
    [$cookie, $names] = ['', []];
    do {
        $paging = ['oid' => LDAP_CONTROL_PAGEDRESULTS, 'value' => ['size' => 1, 'cookie' => $cookie]];
        $result = ldap_list($link, 'ou=people,dc=test', 'sn=*', ['cn'], controls: [$paging]);
        ldap_parse_result($link, $result, $code, controls: $controls);
        $names[] = ldap_get_entries($link, $result)[0]['cn'][0];
    } while (($cookie = $controls[LDAP_CONTROL_PAGEDRESULTS]['value']['cookie']) !== '');

    return implode(' ', $names);
};
show('pages', $scheduler->all([$pages, $pages]));

section('a search on several links');
$bases = array_map(fn (string $token) => "cn={$token},ou=echo,dc=test", ['x', 'y']);
$onBoth = fn (array $links) => fn () => array_map(Slapd::echoed(...), $links, ldap_read($links, $bases, 'objectClass=*'));
$fresh = fn () => array_map(Slapd::link(...), array_fill(0, 2, "ldap://localhost:{$server->port}"));
$links = $fresh();
show('shared links and bases', $scheduler->all([$onBoth($links), $onBoth(array_reverse($links)), $onBoth($fresh()), $onBoth($fresh())]));
$latch = new ProxyLatch();
$latch->hold($port = $latch->before($server->port));
$links = [Slapd::link("ldap://127.0.0.1:{$port}"), $server->connect('bob')];
runUntilHeld($scheduler, $latch, $task = $scheduler->spawn($onBoth($links)));
$task->cancel();
echo resultOf($task), "\n";
$latch->open();
show('both are closed', inTask(fn () => [@ldap_read($links, 'dc=test', 'o=*'), @ldap_exop_whoami($links[1]), ldap_error($links[1])]));

section('referrals');
$latch = new ProxyLatch();
$latch->hold($port = $latch->before($server->port));
$server->addReferral('far', "ldap://127.0.0.1:{$port}/ou=people,dc=test");
$server->addReferral('near', "ldaps://127.0.0.1:{$server->securePort}/ou=people,dc=test");
$following = function () use ($server) {
    ldap_set_option($link = $server->connect('bob'), LDAP_OPT_REFERRALS, 1);

    return $link;
};
$follow = fn (LDAP\Connection $link, string $unit) => ldap_get_entries($link, ldap_read($link, "cn=carol,ou={$unit},dc=test", 'sn=*'))[0]['dn'];
$links = [$following(), $following()];
runUntilHeld($scheduler, $latch, ...$tasks = array_map(fn ($link) => $scheduler->spawn(fn () => $follow($link, 'far')), $links));
$tasks[0]->cancel();
echo resultOf($tasks[0]), "\n";
$latch->open();
echo resultOf($tasks[1]), "\n";
show('the cut link', inTask(fn () => @ldap_read([$links[0]], 'dc=test', 'o=*')));

ldap_set_rebind_proc($link = $following(), function (LDAP\Connection $link) {
    show('logs in there', Slapd::bind($link, 'carol'));

    return 0;
});
show('with a callback', inTask(fn () => [$follow($link, 'near'), Slapd::user($link)]));
?>
--EXPECT--
identities: {the one from outside tasks: ["carol", "carol"], bind: ["alice", "alice"], bind_ext: ["bob", "bob"], refused: ["", ""], refused in bind_ext: ["", ""]}
a login outlasts its task: "bob"
one that cannot be repeated: complete
bound again: "alice"
errors: [[32, "No such object", "ou=people,dc=test"], [50, "Insufficient access", null]]
pages: ["alice bob carol", "alice bob carol"]
-- a search on several links
shared links and bases: [["x", "y"], ["x", "y"], ["x", "y"], ["x", "y"]]
throws CancelledError
both are closed: [[false, false], false, "Can't contact LDAP server"]
-- referrals
throws CancelledError
"cn=carol,ou=people,dc=test"
the cut link: [false]
logs in there: true
with a callback: ["cn=carol,ou=people,dc=test", "bob"]
