<?php

declare(strict_types=1);

use App\Database;
use App\Worker\Chore;
use App\Worker\Job;
use App\Worker\QueueKernel;
use Doctrine\DBAL\Connection;
use Symfony\Component\Messenger\Stamp\StampInterface;

require_once __DIR__ . '/../support/queue/QueueApplication.php';
require_once __DIR__ . '/../support/queue/WorkerProcess.php';
require_once __DIR__ . '/support.php';

/** The shop's queues, from outside its workers. */
final class ShopQueue implements QueueApplication
{
    private const STREAMS = ['jobs', 'urgent', 'limited'];

    /** A cut or a kill can leave an entry in its stream that has been acknowledged. */
    private const COUNT_WAITING = <<<'LUA'
        local count = 0
        for _, stream in ipairs(KEYS) do
            local length = redis.call('XLEN', stream)
            local group = length > 0 and length < 1000 and redis.call('XINFO', 'GROUPS', stream)[1]
            count = count + redis.call('ZCARD', stream .. '__queue')
                + (group and group[6] + #redis.call('XRANGE', stream, '(' .. group[8], '+') or length)
        end
        return count
        LUA;

    private ?QueueKernel $kernel = null;
    private Connection $db;
    private Redis $redis;
    private string $prefix;

    public function __construct(
        private readonly string $driver = 'pdo_mysql',
    ) {}

    public function __destruct()
    {
        $this->tearDown();
    }

    public function obstacle(): ?string
    {
        return missingPart(...WORKER_PARTS);
    }

    public function reset(string $transport, int $redeliverAfter = 600): void
    {
        $this->tearDown();
        loadParts(...WORKER_PARTS);
        configureShop($this->driver);
        putenv("SHOP_QUEUE={$transport}");
        putenv("SHOP_REDELIVER={$redeliverAfter}");
        $this->prefix = getenv('SHOP_PREFIX');
        $this->kernel = new QueueKernel(false);
        $this->kernel->boot();
        restore_exception_handler();
        $this->db = $this->kernel->getContainer()->get(Connection::class);
        $this->redis = new Redis();
        $this->redis->connect('127.0.0.1', databasePort('redis'));
        Database::create($this->db);
        $this->db->executeStatement("DELETE FROM {$this->prefix}_purchase");
        $this->transport('failed')->setup();
    }

    /** Starts a worker with a new file of notes. */
    public function start(string ...$arguments): WorkerProcess
    {
        putenv('SHOP_NOTES=' . temporaryFile(''));
        $script = [__DIR__ . '/app/console.php', ...$arguments];

        return new WorkerProcess($script, hasExtension: $arguments[0] === 'scheduler:consume');
    }

    /** @return list<string> Those that match. */
    public function notes(string $pattern = ''): array
    {
        return array_values(preg_grep("/{$pattern}/", file(getenv('SHOP_NOTES'), FILE_IGNORE_NEW_LINES)));
    }

    public function note(string $line): void
    {
        App\Worker\note($line);
    }

    public function await(WorkerProcess $worker, string $pattern, int $count = 1): void
    {
        $worker->until(fn(): bool => count($this->notes($pattern)) >= $count);
    }

    public function send(object $message, StampInterface ...$stamps): void
    {
        $this->kernel->getContainer()->get('test.bus')->dispatch($message, $stamps);
    }

    public function chore(string $name, string ...$steps): void
    {
        $this->send(new Chore($name, $steps));
    }

    public function dispatch(array $plans): void
    {
        foreach ($plans as $plan) {
            $this->send(new Job($plan));
        }
    }

    public function command(?int $concurrency): array
    {
        $command = $concurrency === null
            ? ['messenger:consume']
            : ['scheduler:consume', "--concurrency={$concurrency}"];

        return [__DIR__ . '/app/console.php', ...$command, 'jobs', '--sleep=0.05'];
    }

    public function waiting(): int
    {
        $streams = array_map(fn(string $name): string => "{$this->prefix}_{$name}", self::STREAMS);

        return (
            $this->redis->eval(self::COUNT_WAITING, $streams, count($streams))
            + $this->count("queue_name <> 'failed' AND (delivered_at IS NULL OR delivered_at < '9999-01-01')")
        );
    }

    /** How many of the jobs a worker has taken and not yet settled. */
    public function taken(): int
    {
        return (
            ($this->redis->xPending("{$this->prefix}_jobs", 'symfony')[0] ?? 0)
            + $this->count("delivered_at < '9999-01-01'")
        );
    }

    /** When the one job that is taken was last delivered or kept alive, in seconds. */
    public function lastDelivery(): float
    {
        return getenv('SHOP_QUEUE') === 'redis'
            ? microtime(true) - ($this->redis->xPending("{$this->prefix}_jobs", 'symfony', '-', '+', 1)[0][2] / 1000)
            : strtotime($this->db->fetchOne("SELECT delivered_at FROM {$this->prefix}_queue"));
    }

    public function failed(): array
    {
        return array_map(
            static fn($envelope) => $envelope->getMessage()->name ?? $envelope->getMessage()->plan['id'],
            [...$this->transport('failed')->all()],
        );
    }

    public function rows(): array
    {
        return $this->db->fetchFirstColumn("SELECT item FROM {$this->prefix}_purchase");
    }

    public function customers(): string
    {
        return Database::customers($this->db);
    }

    public function transport(string $name): object
    {
        return $this->kernel->getContainer()->get('test.transports')->get($name);
    }

    private function count(string $condition): int
    {
        return (int) $this->db->fetchOne("SELECT COUNT(*) FROM {$this->prefix}_queue WHERE {$condition}");
    }

    private function tearDown(): void
    {
        if ($this->kernel !== null) {
            $this->db->executeStatement(
                "DROP TABLE {$this->prefix}_customer, {$this->prefix}_purchase, {$this->prefix}_queue",
            );
            $this->redis->del([$this->prefix, ...$this->redis->keys("{$this->prefix}_*")]);
            $this->db->close();
            $this->kernel = null;
        }
    }
}
