<?php

declare(strict_types=1);

/** What a Page's front controller is asked to do, and how it answers. */
final class PageRequest
{
    /** Differs in every request. Pass it through queries and HTTP calls, and choose rows by it. */
    public readonly int $token;

    /** How many seconds each query should take on the server, as in SLEEP(?). */
    public readonly float $delay;

    public readonly int $smtpPort;
    public readonly bool $hasPackage;

    /** @var array<string, array{Closure(): mixed, mixed}> */
    private array $parts = [];

    public function __construct()
    {
        $this->token = (int) $_GET['token'];
        $this->delay = (int) $_GET['delay'] / 1000;
        $this->smtpPort = (int) $_GET['smtp'];
        $this->hasPackage = (bool) $_GET['package'];
    }

    /** A URL that answers with this text, after the delay. */
    public function url(string $text): string
    {
        return "http://127.0.0.1:{$_GET['http']}/delay/{$_GET['delay']}/" . rawurlencode($text);
    }

    /** Adds a part, whose result must be identical to $expected unless the deadline cuts it. */
    public function part(string $name, mixed $expected, Closure $work): void
    {
        $this->parts[$name] = [$work, $expected];
    }

    /** @param Closure(string): mixed $send Mails the given address, which it also puts in the subject and the body. */
    public function mail(string $name, Closure $send): void
    {
        $this->part("mail-{$name}", null, function () use ($name, $send): void {
            $send("mail-{$name}.{$this->token}@example.test");
        });
    }

    /**
     * Runs the parts, and returns the response's body.
     *
     * @param Closure(): list<string> $check Runs afterwards, and says what is wrong with the caller's state.
     */
    public function respond(Closure $check): string
    {
        $jobs = array_map(static fn(array $part): Closure => $part[0], $this->parts);
        $report = ['pid' => getmypid(), 'parts' => array_keys($jobs), 'done' => [], 'cut' => [], 'wrong' => []];
        if ($_GET['mode'] === 'part') {
            $this->judge($_GET['part'], $jobs[$_GET['part']](), $report);
        } elseif ($_GET['mode'] === 'serial') {
            foreach ($jobs as $name => $job) {
                $this->judge($name, $job(), $report);
            }
        } elseif ($_GET['mode'] === 'tasks') {
            $deadline = isset($_GET['deadline']) ? (float) $_GET['deadline'] : null;
            foreach ((new Scheduler())->settle($jobs, timeout: $deadline) as $name => $task) {
                $error = $task->error();
                match (true) {
                    $error === null => $this->judge($name, $task->await(), $report),
                    $deadline !== null && $error instanceof Scheduler\TimeoutException => $report['cut'][] = $name,
                    default => $report['wrong'][] = "{$name} failed with " . $error::class . ": {$error->getMessage()}",
                };
            }
        }
        if ($_GET['check']) {
            array_push($report['wrong'], ...$check());
        }

        return json_encode($report, JSON_THROW_ON_ERROR | JSON_INVALID_UTF8_SUBSTITUTE);
    }

    private function judge(string $name, mixed $result, array &$report): void
    {
        $expected = $this->parts[$name][1];
        if ($result === $expected) {
            $report['done'][] = $name;
        } else {
            $report['wrong'][] = "{$name} gave " . json_encode($result) . ', not ' . json_encode($expected);
        }
    }
}
