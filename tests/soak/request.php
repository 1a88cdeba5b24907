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

    public function __construct(
        private readonly int $number,
        private readonly string $ending,
    ) {
        $this->random = new Randomizer(new Xoshiro256StarStar($number));
        $this->scheduler = new Scheduler(grace: 0.1);
        $this->calm = $ending === 'calm';
    }

    public function serve(): void
    {
        register_shutdown_function(fn() => print json_encode($this->counts));
        $clients = array_slice($this->random->shuffleArray(CLIENTS), 0, self::CLIENTS_PER_REQUEST);
        $fanOut = $this->scheduler->spawn(fn() => $this->scheduler->settle(
            array_map($this->planClient(...), $clients),
            $this->calm ? 60 : $this->random->getInt(1, 40) / 1000,
        ));
        if ($this->calm || $this->ending === 'timeout') {
            foreach ($fanOut->await() as $index => $task) {
                $this->settled($clients[$index], $task->error());
            }

            return;
        }
        $this->scheduler->sleep($this->random->getInt(0, 15) / 1000);
        $this->scheduler->spawn($this->end(...))->await();
    }

    private function end(): void
    {
        match ($this->ending) {
            'tasks left' => null,
            'exit' => exit(),
            'uncaught exception' => throw new DomainException('planned'),
            // @mago-expect lint:no-eval -- only a compile error is a longjmp on every PHP
            'fatal error' => eval('function strlen() {}'),
            'memory_limit' => print str_repeat('x', 1 << 30),
            'client abort' => [print str_repeat(' ', 1 << 20), flush()],
        };
    }

    /** The plan is drawn before any task runs, so that timing cannot change it. */
    private function planClient(string $client): Closure
    {
        $persistent = $this->random->getInt(0, 7) > 0;
        $treatments = [Treatment::Answer, Treatment::Answer, Treatment::Transaction];
        $treatments = $this->calm
            ? $treatments
            : [...$treatments, ...$treatments, ...Treatment::cases(), Treatment::Stall];
        $plans = [];
        for ($caller = 0; $caller < self::CALLERS_PER_CLIENT; $caller++) {
            $plans[] = array_slice($this->random->shuffleArray($treatments), 0, 2);
        }

        return function () use ($client, $persistent, $plans): void {
            $call = $client($persistent);
            $callers = $this->scheduler->map(
                $plans,
                fn(array $plan, int $caller) => $this->call($client, $call, $caller, $plan),
                count($plans),
            );
            iterator_count($callers);
        };
    }

    /** @param list<Treatment> $plan */
    private function call(string $client, Closure $call, int $caller, array $plan): void
    {
        foreach ($plan as $step => $treatment) {
            $token = "token-{$this->number}-{$client}-{$caller}-{$step}";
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
                $this->settled($client, $error);
                continue;
            }
            match ($reply) {
                $token => $this->count($client),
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
