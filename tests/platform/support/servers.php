<?php

// PHP inside other programs: Apache, and a host for the embed SAPI.

declare(strict_types=1);

require_once __DIR__ . '/platform.php';

/** The first of the files that exists, where %s stands for PHP's version. */
function firstExisting(string ...$patterns): ?string
{
    $paths = str_replace('%s', PHP_MAJOR_VERSION . '.' . PHP_MINOR_VERSION, $patterns);

    return array_values(array_filter($paths, is_file(...)))[0] ?? null;
}

function apacheModule(): ?string
{
    $folder = PHP_PREFIX . '/lib/apache2/modules';

    return is_file('/usr/sbin/apache2') ? firstExisting("{$folder}/libphp%s.so", "{$folder}/libphp.so") : null;
}

function embeddedPhp(): ?string
{
    // On Debian the plain name may be another version's.
    return firstExisting(PHP_PREFIX . (PHP_PREFIX === '/usr' ? '/lib/libphp%s.so' : '/lib/libphp.so'));
}

/** A php.ini that loads the build under test. */
function iniFile(string $more = ''): string
{
    $library = getenv('FIBER_SCHEDULER_SO');

    return temporaryFile("extension={$library}\nhtml_errors=0\ndisplay_errors=1\n{$more}");
}

/** Prints what the script prints in host.c, and the exit status. */
function showEmbedded(int $startups, int $threads, string $script, string $settings = ''): void
{
    [$host, $library] = [temporaryFile(), embeddedPhp()];
    $flags = '-w -D_GNU_SOURCE $("$PHP_CONFIG" --includes) ' . escapeshellarg(__DIR__ . '/host.c');
    passthru("cc {$flags} {$library} -pthread -Wl,-rpath," . dirname($library) . " -o {$host} 2>&1");
    $status = null;
    passthru(
        'PHPRC=' . iniFile($settings) . " {$host} {$startups} {$threads} " . escapeshellarg($script) . ' 2>&1',
        $status,
    );
    show('exit status', $status);
}

/** Apache with mod_php on loopback, which ends with this object. A thread-safe PHP gets the event MPM. */
final class Apache
{
    private readonly string $log;

    private readonly string $address;

    /** @var resource */
    private readonly mixed $process;

    public function __construct(string $settings = '')
    {
        $this->address = stream_socket_get_name(stream_socket_server('tcp://127.0.0.1:0'), false);
        chmod($this->log = temporaryFile(), 0o666);
        [$module, $ini, $pidFile, $pages] = [apacheModule(), iniFile($settings), temporaryFile(), __DIR__];
        $mpm = PHP_ZTS ? 'event' : 'prefork';
        $configuration = temporaryFile(<<<CONF
            LoadModule mpm_{$mpm}_module /usr/lib/apache2/modules/mod_mpm_{$mpm}.so
            LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
            # It keeps libcrypto loaded from before PHP until after it.
            LoadModule ssl_module /usr/lib/apache2/modules/mod_ssl.so
            LoadModule php_module {$module}
            PHPIniDir {$ini}
            ServerName localhost
            Listen {$this->address}
            User nobody
            Group nogroup
            StartServers 1
            PidFile {$pidFile}.apache
            ErrorLog {$this->log}
            DocumentRoot {$pages}
            SetHandler application/x-httpd-php
            CONF);
        // At its end it signals its whole process group.
        $command = [
            'setsid',
            'setpriv',
            '--pdeathsig',
            'TERM',
            '/usr/sbin/apache2',
            '-DFOREGROUND',
            '-f',
            $configuration,
        ];
        [$pipes, $log] = [[], ['file', $this->log, 'a']];
        $this->process = proc_open($command, [['file', '/dev/null', 'r'], $log, $log], $pipes);
        $this->awaitStartups(1);
    }

    public function __destruct()
    {
        proc_terminate($this->process);
        proc_close($this->process);
    }

    public function reloadGracefully(): void
    {
        $before = $this->startups();
        proc_terminate($this->process, 10);
        $this->awaitStartups($before + 1);
    }

    public function get(string $path): string
    {
        return (string) file_get_contents("http://{$this->address}{$path}");
    }

    /** @return list<string> Crashes, and all that PHP or the extension has logged. */
    public function complaints(): array
    {
        return array_values(preg_grep('/exit signal|seg fault|PHP [A-Z]|fiber_scheduler:|panicked/', file($this->log)));
    }

    private function startups(): int
    {
        return substr_count(file_get_contents($this->log), 'resuming normal operations');
    }

    private function awaitStartups(int $count): void
    {
        while ($this->startups() < $count) {
            if (!proc_get_status($this->process)['running']) {
                throw new Failure("Apache has ended:\n" . file_get_contents($this->log));
            }
            usleep(10_000);
        }
    }
}
