<?php

declare(strict_types=1);

require_once __DIR__ . '/Installation.php';

return new class() implements QueueApplication {
    private const ARTISAN = __DIR__ . '/app/artisan.php';

    private ?Installation $installation = null;
    private PDO $database;
    private Redis $redis;
    private string $transport;
    private string $prefix;

    public function obstacle(): ?string
    {
        return Installation::obstacle();
    }

    public function reset(string $transport, int $redeliverAfter): void
    {
        $this->installation ??= new Installation();
        $this->installation->select();
        $this->installation->seed();
        $this->database ??= $this->installation->connect('mysql');
        $this->redis ??= connectRedis();
        [$this->transport, $this->prefix] = [$transport, uniqueName()];
        putenv("REDIS_PREFIX={$this->prefix}");
        putenv("QUEUE_CONNECTION={$transport}");
        putenv("QUEUE_RETRY_AFTER={$redeliverAfter}");
        putenv('LOG_CHANNEL=errorlog');
    }

    public function dispatch(array $plans): void
    {
        file_put_contents($file = getenv('LARAVEL_TEST_FOLDER') . '/plans.json', json_encode($plans));
        $artisan = new WorkerProcess([
            '-d',
            'memory_limit=-1',
            self::ARTISAN,
            'dispatch-plans',
            $file,
        ], hasExtension: false);
        if ($artisan->wait() !== 'status 0') {
            throw new RuntimeException($artisan->output());
        }
    }

    public function command(?int $concurrency): array
    {
        $command = $concurrency === null ? ['queue:work'] : ['scheduler:work', "--concurrency={$concurrency}"];

        return [self::ARTISAN, ...$command, '--sleep=0.05', '--tries=' . self::TRIES];
    }

    public function waiting(): int
    {
        if ($this->transport === 'database') {
            return $this->database->query('SELECT COUNT(*) FROM jobs')->fetchColumn();
        }
        $key = "{$this->prefix}queues:default";

        return array_sum(
            $this->redis
                ->multi()
                ->lLen($key)
                ->zCard("{$key}:delayed")
                ->zCard("{$key}:reserved")
                ->exec(),
        );
    }

    public function failed(): array
    {
        $payloads = $this->database->query('SELECT payload FROM failed_jobs')->fetchAll(PDO::FETCH_COLUMN);

        return array_map(
            static fn(string $payload): int => (int) explode('"id";i:', json_decode($payload)->data->command)[1],
            $payloads,
        );
    }

    public function rows(): array
    {
        return $this->database->query('SELECT text FROM notes')->fetchAll(PDO::FETCH_COLUMN);
    }
};
