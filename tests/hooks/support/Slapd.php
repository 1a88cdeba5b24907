<?php

declare(strict_types=1);

require_once __DIR__ . '/hooks.php';
require_once __DIR__ . '/../../support/CuttingProxy.php';
require_once __DIR__ . '/../../support/ServerProcess.php';
require_once __DIR__ . '/../../support/tls.php';

/** OpenLDAP's server, with the users alice, bob and carol under dc=test. Each has their name for a password. */
final class Slapd
{
    public const SCHEMA = '/etc/ldap/schema/core.schema';
    public const USERS = ['alice', 'bob', 'carol'];

    /** It offers StartTLS. */
    public readonly int $port;
    public readonly int $securePort;
    private readonly ServerProcess $process;

    public static function skipIfMissing(): void
    {
        if (!is_file(self::SCHEMA) || shell_exec('command -v slapd') === null) {
            exit('skip slapd is not installed');
        }
    }

    public function __construct()
    {
        putenv('LDAPNOINIT=1');
        ldap_set_option(null, LDAP_OPT_X_TLS_REQUIRE_CERT, LDAP_OPT_X_TLS_NEVER);
        [$settings, $securePort] = [self::settings(), 0];
        $this->process = new ServerProcess(static function (int $port) use ($settings, &$securePort): array {
            $securePort = ServerProcess::freePort();

            return [
                'slapd',
                '-d',
                0,
                '-f',
                $settings,
                '-h',
                "ldaps://127.0.0.1:{$securePort} ldap://127.0.0.1:{$port}",
            ];
        });
        [$this->port, $this->securePort] = [$this->process->port, $securePort];

        $link = $this->connect('admin');
        ldap_add($link, 'dc=test', ['objectClass' => ['dcObject', 'organization'], 'dc' => 'test', 'o' => 'test']);
        ldap_add($link, 'ou=people,dc=test', ['objectClass' => 'organizationalUnit', 'ou' => 'people']);
        foreach (self::USERS as $name) {
            ldap_add($link, self::dn($name), [
                'objectClass' => 'person',
                'cn' => $name,
                'sn' => $name,
                'userPassword' => $name,
            ]);
        }
        $this->addReferral('echo', "ldap://127.0.0.1:{$this->port}/ou=echoed,dc=test");
    }

    public static function dn(string $user): string
    {
        return "cn={$user},ou=people,dc=test";
    }

    /** A link that has yet to connect, and follows no referrals. */
    public static function link(string $url): LDAP\Connection
    {
        $link = ldap_connect($url);
        ldap_set_option($link, LDAP_OPT_PROTOCOL_VERSION, 3);
        ldap_set_option($link, LDAP_OPT_REFERRALS, 0);

        return $link;
    }

    public static function bind(LDAP\Connection $link, string $user): bool
    {
        return ldap_bind($link, self::dn($user), $user);
    }

    public static function user(LDAP\Connection $link): string
    {
        return preg_replace('/^dn:cn=|,.*/', '', ldap_exop_whoami($link));
    }

    /** The server repeats the name in a referral. */
    public static function echo(LDAP\Connection $link, string $token): string|false
    {
        return self::echoed($link, ldap_read($link, "cn={$token},ou=echo,dc=test", 'objectClass=*'));
    }

    public static function echoed(LDAP\Connection $link, LDAP\Result|false $result): string|false
    {
        [$code, $referrals] = [0, []];

        return $result !== false && ldap_parse_result($link, $result, $code, referrals: $referrals)
            ? preg_replace('/.*cn=|,.*/', '', $referrals[0])
            : false;
    }

    public function connect(string $user): LDAP\Connection
    {
        self::bind($link = self::link("ldap://127.0.0.1:{$this->port}"), $user);

        return $link;
    }

    public function addReferral(string $unit, string $url): void
    {
        $entry = ['objectClass' => ['referral', 'extensibleObject'], 'ou' => $unit, 'ref' => $url];
        ldap_add($this->connect('admin'), "ou={$unit},dc=test", $entry);
    }

    private static function settings(): string
    {
        [$folder, $certificate, $schema] = [temporaryFile() . '.d', selfSignedCertificate(), self::SCHEMA];
        mkdir($folder);
        $remove = static fn(): bool => array_map(unlink(...), glob("{$folder}/*")) !== [] && rmdir($folder);
        register_shutdown_function(static fn(int $owner): bool => getmypid() === $owner && $remove(), getmypid());

        return temporaryFile(<<<TEXT
            include {$schema}
            modulepath /usr/lib/ldap
            moduleload back_mdb
            TLSCertificateFile {$certificate}
            TLSCertificateKeyFile {$certificate}
            database mdb
            directory {$folder}
            dbnosync
            suffix dc=test
            rootdn cn=admin,ou=people,dc=test
            rootpw admin
            access to * by * read

            TEXT);
    }
}

/** Holds what the server sends to a client, from that client's call on. Each has a proxy, in tasks of this process. */
final class ProxyLatch implements Latch
{
    private readonly Scheduler\Deferred $opened;
    private bool $isOpen = false;
    private int $held = 0;

    /** @var array<int, true> */
    private array $calling = [];

    public function __construct()
    {
        $this->opened = new Scheduler\Deferred();
    }

    /** The port of a new proxy. */
    public function before(int $upstream): int
    {
        return acceptInBackground(function (mixed $near) use ($upstream): void {
            $port = portOf($near);
            relay($near, connectToLoopback($upstream), function (string $bytes) use ($port): string {
                if (($this->calling[$port] ?? false) && !$this->isOpen) {
                    $this->held++;
                    $this->opened->await();
                }

                return $bytes;
            });
        });
    }

    /** Call this right before the call. */
    public function hold(int $port): void
    {
        $this->calling[$port] = true;
    }

    public function arrived(): int
    {
        return $this->held;
    }

    public function open(): void
    {
        if (!$this->isOpen) {
            $this->isOpen = true;
            $this->opened->resolve(null);
        }
    }
}
