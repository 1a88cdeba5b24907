<?php

// One request of the soak. Its number seeds its plan. It logs each complaint, and answers with its counts.

declare(strict_types=1);

use Random\Engine\Xoshiro256StarStar;
use Random\Randomizer;
use Scheduler\CancelledError;

require __DIR__ . '/clients.php';

final class SoakRequest
{
    private const CLIENTS_PER_REQUEST = 3;
    private const CALLERS_PER_CLIENT = 3;

    private readonly Randomizer $random;
    private readonly Scheduler $scheduler;

    /** A calm request meets no fault of its own, so each of its calls must succeed whatever came before. */
    private readonly bool $calm;

    private array $counts = [];

    /** @var array<string, list<string>> For each client, the tokens whose locks it may take. */
    private array $locks = [];

    /** @var array<string, Closure> The clients that outlive their tasks, for shutdown code. */
    private array $kept = [];

    public function __construct(
        private readonly int $number,
        private readonly string $ending,
    ) {
        $this->random = new Randomizer(new Xoshiro256StarStar($number));
        $this->scheduler = new Scheduler(grace: 0.1);
        $this->calm = $ending === 'calm';
        // Or a busy machine would close a connection that a calm request needs.
        ini_set('fiber_scheduler.cancel_ms', $this->calm ? '30000' : '100');
    }

    public function serve(): void
    {
        $this->inspectWorker();
        register_shutdown_function($this->shutDown(...));
        $clients = array_slice($this->random->shuffleArray(CLIENTS), 0, self::CLIENTS_PER_REQUEST);
        $plans = array_map($this->planClient(...), $clients);
        file_put_contents($this->notePath(), json_encode([$this->number, $this->locks]));
        $timeout = $this->calm ? 60 : $this->random->getInt(1, 40) / 1000;
        $fanOut = $this->scheduler->spawn(fn() => $this->scheduler->settle($plans, $timeout));
        if ($this->calm || $this->ending === 'timeout') {
            foreach ($fanOut->await() as $index => $task) {
                $this->settled($clients[$index], $task->error());
            }

            return;
        }
        $this->scheduler->sleep($this->random->getInt(0, 15) / 1000);
        $this->scheduler->spawn(fn() => $this->end($this->ending, $fanOut))->await();
    }

    /** What the latest request on this worker planned. */
    private function notePath(): string
    {
        return sys_get_temp_dir() . '/soak-worker-' . getmypid();
    }

    /** Looks, in plain blocking code, at what the last request left on this worker's connections. */
    private function inspectWorker(): void
    {
        [$number, $locks] = is_file($this->notePath())
            ? json_decode(file_get_contents($this->notePath()), true)
            : [0, []];
        foreach ($locks as $client => $tokens) {
            // Before connecting, which would reset mysqli's session.
            foreach ($tokens as $token) {
                isLockFree($client, $token) ? $this->count('locks checked') : error_log("lock left: {$token}");
            }
            $token = "inspection-{$this->number}";
            try {
                $reply = $client(true)($token, Treatment::Inspect);
            } catch (Throwable $error) {
                $reply = $error->getMessage();
            }
            $reply === $token
                ? $this->count('sessions checked')
                : error_log("session left: {$number}, {$client}: " . json_encode($reply));
        }
    }

    private function shutDown(): void
    {
        [$isLate, $ending] = [str_starts_with($this->ending, 'late '), substr($this->ending, 5)];
        // These end the request with the tasks stopped. After the others they are still in their calls.
        if (in_array($this->ending, ['exit', 'fatal error', 'memory_limit'], true)) {
            array_map($this->callAtShutdown(...), array_keys($this->kept), $this->kept);
        }
        echo json_encode($this->counts);
        if ($isLate) {
            // Running out of memory discards the buffer that php.ini may have started.
            ob_get_level() > 0 && ob_end_flush();
            $this->end($ending, null);
        }
    }

    /** A task's own fault may have closed the connection, so only a wrong reply counts. */
    private function callAtShutdown(string $client, Closure $call): void
    {
        $token = "token-{$this->number}-{$client}-shutdown";
        try {
            $reply = $call($token, Treatment::Answer);
        } catch (Exception) {
            $reply = false;
        }
        match ($reply) {
            $token => $this->count('at shutdown'),
            false => $this->count('lost at shutdown'),
            default => error_log("wrong token: {$token} got " . json_encode($reply)),
        };
    }

    private function end(string $ending, ?Scheduler\Task $fanOut): void
    {
        match ($ending) {
            'cancel' => [$fanOut->cancel(), pause()],
            'exit' => exit(),
            'uncaught exception' => throw new DomainException('planned'),
            // @mago-expect lint:no-eval -- only a compile error is a longjmp on every PHP
            'fatal error' => eval('function strlen() {}'),
            'memory_limit' => print str_repeat('x', 1 << 30),
            'client abort' => [print str_repeat(' ', 1 << 20), flush()],
            default => null,
        };
    }

    /** The plan is drawn before any task runs, so that timing cannot change it. */
    private function planClient(string $client): Closure
    {
        $persistent = $this->random->getInt(0, 7) > 0;
        $isKept = $this->random->getInt(0, 1) === 1;
        $treatments = [Treatment::Answer, Treatment::Transaction, Treatment::Pause, Treatment::Lock];
        $isSql = stripos($client, 'sql') !== false;
        $treatments = $isSql ? [...$treatments, Treatment::Cancel] : $treatments;
        $treatments = $this->calm
            ? $treatments
            : [...$treatments, ...$treatments, ...$treatments, Treatment::Reset, Treatment::Stall, Treatment::Stall];
        [$plans, $this->locks[$client]] = [[], []];
        for ($caller = 0; $caller < self::CALLERS_PER_CLIENT; $caller++) {
            $plans[] = $plan = array_slice($this->random->shuffleArray($treatments), 0, 2);
            foreach ($isSql ? array_keys($plan, Treatment::Lock, true) : [] as $step) {
                $this->locks[$client][] = $this->token($client, $caller, $step);
            }
        }

        return function () use ($client, $persistent, $isKept, $plans): void {
            $call = $client($persistent);
            if ($isKept) {
                $this->kept[$client] = $call;
            }
            $callers = $this->scheduler->map(
                $plans,
                fn(array $plan, int $caller) => $this->call($client, $call, $caller, $plan),
                count($plans),
            );
            iterator_count($callers);
        };
    }

    private function token(string $client, int $caller, int $step): string
    {
        return "token-{$this->number}-{$client}-{$caller}-{$step}";
    }

    /** @param list<Treatment> $plan */
    private function call(string $client, Closure $call, int $caller, array $plan): void
    {
        foreach ($plan as $step => $treatment) {
            $token = $this->token($client, $caller, $step);
            // As a template does, with no thought of being stopped.
            ob_start();
            echo CAPTURED;
            try {
                $attempt = static fn() => $call($token, $treatment);
                // The next call then finds the connection that a cancelled one left.
                $reply =
                    $treatment === Treatment::Stall && $caller === 0
                        ? $this->scheduler->timeout(0.003, $attempt)
                        : $attempt();
            } catch (CancelledError $cancelled) {
                $this->count('cancelled');

                throw $cancelled;
            } catch (Throwable $error) {
                ob_end_clean();
                $this->settled($client, $error);
                continue;
            }
            ob_end_clean();
            match ($reply) {
                $token => $this->count($treatment === Treatment::Cancel ? 'queries stopped' : $client),
                false => $this->settled($client, new RuntimeException('returned false')),
                default => error_log("wrong token: {$token} ({$treatment->name}) got " . json_encode($reply)),
            };
        }
    }

    private function settled(string $client, ?Throwable $error): void
    {
        if ($error !== null) {
            $this->count('failed');
            if ($this->calm) {
                error_log("calm request failed: {$this->number}, {$client}: {$error->getMessage()}");
            }
        }
    }

    private function count(string $name): void
    {
        $this->counts[$name] = ($this->counts[$name] ?? 0) + 1;
    }
}

(new SoakRequest((int) $_GET['number'], $_GET['ending']))->serve();
