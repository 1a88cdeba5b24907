<?php

declare(strict_types=1);

require_once __DIR__ . '/FastCgiRequest.php';

/** A real php-fpm with the test run's settings, which ends with this object. */
final class Fpm
{
    private readonly string $folder;

    /** @var resource */
    private readonly mixed $process;

    /** @param array<string, string|int> $settings More php.ini settings. */
    public function __construct(int $workers = 1, array $settings = [])
    {
        $this->folder = sys_get_temp_dir() . '/fpm' . bin2hex(random_bytes(4));
        mkdir($this->folder);
        file_put_contents("{$this->folder}/fpm.conf", <<<INI
            error_log = {$this->folder}/log
            [test]
            listen = {$this->folder}/socket
            pm = static
            pm.max_children = {$workers}
            clear_env = no
            catch_workers_output = yes
            INI);

        $options = ['--nodaemonize', '--allow-to-run-as-root', '--fpm-config', "{$this->folder}/fpm.conf"];
        foreach ($settings as $name => $value) {
            array_push($options, '-d', "{$name}={$value}");
        }
        $command = implode(' ', [
            // The parent-death signal stops it even if the test crashes.
            'exec setpriv --pdeathsig TERM',
            escapeshellarg(getenv('TEST_PHP_FPM')),
            getenv('TEST_PHP_EXTRA_ARGS'),
            ...array_map(escapeshellarg(...), $options),
        ]);
        $pipes = [];
        $log = ['file', "{$this->folder}/log", 'a'];
        $this->process = proc_open($command, [['file', '/dev/null', 'r'], $log, $log], $pipes);

        while (!str_contains($this->log(), 'ready to handle connections')) {
            if (!proc_get_status($this->process)['running']) {
                throw new RuntimeException("php-fpm did not start:\n{$this->log()}");
            }
            usleep(10_000);
        }
    }

    public function __destruct()
    {
        proc_terminate($this->process);
        proc_close($this->process);
        array_map(unlink(...), glob("{$this->folder}/*"));
        rmdir($this->folder);
    }

    /** Saves PHP code, given without its opening tag, and returns the path to request. */
    public function script(string $code): string
    {
        $path = "{$this->folder}/" . md5($code) . '.php';
        file_put_contents($path, "<?php\n{$code}");

        return $path;
    }

    /** Sends a request without waiting for its response. */
    public function send(string $script, array $query = []): FastCgiRequest
    {
        return new FastCgiRequest("unix://{$this->folder}/socket", $script, $query);
    }

    /** The body of the response. */
    public function get(string $script, array $query = []): string
    {
        return $this->send($script, $query)->body();
    }

    public function log(): string
    {
        return file_get_contents("{$this->folder}/log");
    }

    /** @return list<string> The log's lines about workers that ended. */
    public function workerDeaths(): array
    {
        return array_values(preg_grep('/child \d+ exited/', explode("\n", $this->log())));
    }
}
