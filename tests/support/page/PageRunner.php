<?php

declare(strict_types=1);

require_once __DIR__ . '/../Fpm.php';
require_once __DIR__ . '/../LoopbackServer.php';
require_once __DIR__ . '/../SmtpServer.php';
require_once __DIR__ . '/Page.php';

/** Requests a Page from one FPM worker, over and over, with deadlines that cut it at random points. */
final class PageRunner
{
    public const SETTINGS = ['opcache.enable' => 1, 'opcache.file_update_protection' => 0, 'log_errors' => 1];

    /** PHP's allocator takes and returns memory in chunks of 2 MB. */
    private const MEMORY_ALLOWANCE = 3 << 20;

    private readonly Fpm $fpm;
    private readonly LoopbackServer $http;
    private readonly SmtpServer $smtp;
    private readonly string $script;
    private int $token = 0;
    private int $worker = 0;

    /** @var list<string> */
    private array $faults = [];

    /** @var array<string, true> The addresses whose parts succeeded. */
    private array $mailed = [];

    /** @param array<string, string|int> $settings More php.ini settings. */
    public function __construct(Page $page, array $settings = [])
    {
        $this->script = $page->setUp();
        $this->http = new LoopbackServer();
        $this->smtp = new SmtpServer(acceptDelay: 2);
        // run-tests.php turns it on, and it makes each request ten times as slow.
        $settings += getenv('PAGE_REQUESTS') === false ? [] : ['opcache.protect_memory' => 0];
        $this->fpm = new Fpm(settings: $settings + self::SETTINGS);
    }

    /** Prints "right" and "flat", or else what went wrong. PAGE_REQUESTS and PAGE_SEED change the run. */
    public function showEndurance(bool $package): void
    {
        $requests = (int) (getenv()['PAGE_REQUESTS'] ?? 60);
        $random = new Random\Randomizer(new Random\Engine\Mt19937((int) getenv('PAGE_SEED')));
        $this->faults = [];
        $this->request('serial', $package);
        $this->request('tasks', $package);

        // It follows the machine's speed, so that about half of all parts are cut.
        $longest = 0.02;
        $counts = ['done' => 0, 'cut' => 0];
        $before = null;
        for ($i = 0; $i < $requests; $i++) {
            $report = $this->request('tasks', $package, ($longest * $random->getInt(0, 1000)) / 1000);
            $longest *= count($report['cut']) > count($report['done']) ? 1.1 : 0.9;
            $counts['done'] += count($report['done']);
            $counts['cut'] += count($report['cut']);
            if ($i >= intdiv($requests, 3)) {
                $before ??= $this->footprint($package);
            }
        }
        $after = $this->footprint($package);
        $this->checkMail();
        if (in_array(0, $counts, true)) {
            $this->faults[] = 'the deadlines must cut some parts and not others: ' . json_encode($counts);
        }

        $isFlat = $after['files'] <= $before['files'] && $after['bytes'] <= ($before['bytes'] + self::MEMORY_ALLOWANCE);
        echo $package ? 'with' : 'without', ' the package: ';
        echo
            $this->verdict(),
            ', ',
            $isFlat ? 'flat' : 'grew from ' . json_encode($before) . ' to ' . json_encode($after),
            "\n"
        ;
    }

    /** Prints what one request without a deadline gets wrong or logs, such as the race finder's reports. */
    public function showOneRequest(bool $package): void
    {
        $this->faults = [];
        $this->request('tasks', $package);
        $this->checkMail();
        echo $package ? 'with' : 'without', ' the package: ', $this->verdict(), "\n";
    }

    private function verdict(): string
    {
        $faults = [...$this->faults, ...$this->fpm->workerDeaths()];

        return $faults === [] ? 'right' : implode("\n", array_slice($faults, 0, 20));
    }

    /** @param 'idle'|'serial'|'tasks' $mode */
    private function request(string $mode, bool $package, ?float $deadline = null): array
    {
        $token = ++$this->token;
        $response = $this->fpm->send($this->script, [
            ...compact('mode', 'package', 'deadline', 'token'),
            'check' => true,
            'delay' => 2,
            'http' => $this->http->port(),
            'smtp' => $this->smtp->port,
        ]);
        try {
            $report = json_decode($response->body(), true) ?? throw new RuntimeException(
                substr($response->body(), 0, 2000) . $response->errors(),
            );
        } catch (RuntimeException $failure) {
            throw new RuntimeException("Request {$token} failed: {$failure->getMessage()}\n{$this->fpm->log()}");
        }
        foreach (array_filter([...$report['wrong'], $response->errors()]) as $fault) {
            $this->faults[] = "request {$token}: {$fault}";
        }
        foreach (preg_grep('/^mail-/', $report['done']) as $name) {
            $this->mailed["{$name}.{$token}@example.test"] = true;
        }
        $this->worker = $report['pid'];

        return $report;
    }

    /** A mail that was cut may have gone or not. None may go twice, or to another's recipient. */
    private function checkMail(): void
    {
        $received = [];
        foreach ($this->smtp->takeMessages() as ['to' => $to, 'subject' => $subject, 'body' => $body]) {
            $text = quoted_printable_decode($body);
            if (count($to) !== 1 || !str_contains($subject, $to[0]) || !str_contains($text, $to[0])) {
                $this->faults[] = "\"{$subject}\" went to " . implode(', ', $to);
            } elseif (isset($received[$to[0]])) {
                $this->faults[] = "{$to[0]} was mailed twice";
            }
            $received += array_fill_keys($to, true);
        }
        foreach (array_keys(array_diff_key($this->mailed, $received)) as $address) {
            $this->faults[] = "{$address} got no mail";
        }
        foreach ($this->smtp->takeErrors() as $command) {
            $this->faults[] = "the mail server refused {$command}";
        }
        $this->mailed = [];
    }

    /** @return array{bytes: int, files: int} What the worker holds between requests. */
    private function footprint(bool $package): array
    {
        $this->request('idle', $package);
        // A worker ends its request after it has answered, so one reading may still count that request's files.
        for ($files = PHP_INT_MAX, $reading = 0; $reading < 10; $reading++) {
            usleep(10_000);
            $files = min($files, count(scandir("/proc/{$this->worker}/fd")));
        }
        $match = [];
        preg_match('/RssAnon:\s+(\d+)/', file_get_contents("/proc/{$this->worker}/status"), $match);

        return ['bytes' => (int) $match[1] * 1024, 'files' => $files];
    }
}
