<?php

declare(strict_types=1);

// What the race finder costs: each workload's CPU time with it on, over that with it off.
// Start it through scripts/php benches/races.php.

const ROUNDS = 5;

const LIBRARIES = '/usr/share/php';

final class Account
{
    public static int $opened = 0;

    /** @var array<int, int> */
    private array $entries = [];
    private int $balance = 0;

    public function __construct(
        private readonly string $owner,
    ) {
        self::$opened++;
    }

    public function book(int $amount): string
    {
        $this->entries[$amount % 8] = $amount;
        $this->balance += $amount;
        return sprintf('%s: %d', $this->owner, $this->balance);
    }
}

/** @return array<string, Closure(): Closure> Each prepares one round of a task's work. */
function workloads(): array
{
    return [
        'Eloquent queries' => static function (): Closure {
            require LIBRARIES . '/Illuminate/Database/autoload.php';
            $capsule = new Illuminate\Database\Capsule\Manager();
            $capsule->addConnection(['driver' => 'sqlite', 'database' => ':memory:']);
            $capsule->bootEloquent();
            $capsule->getConnection()->statement('CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT)');
            $capsule
                ->getConnection()
                ->table('users')
                ->insert(array_fill(0, 10, ['name' => 'Ada']));
            $model = new class extends Illuminate\Database\Eloquent\Model {
                /** @var string */
                protected $table = 'users';
            };
            return static fn(): array => $model->newQuery()->where('id', '>', 0)->get()->toArray();
        },
        'Twig templates' => static function (): Closure {
            require LIBRARIES . '/Twig/autoload.php';
            $source = '{% for row in rows %}<li>{{ loop.index }} {{ row.name|upper }}</li>{% endfor %}';
            $twig = new Twig\Environment(new Twig\Loader\ArrayLoader(['list' => $source]));
            return static fn(): string => $twig->render('list', ['rows' => array_fill(0, 200, ['name' => 'Ada'])]);
        },
        'Nothing but small objects' => static fn(): Closure => static function (): void {
            for ($count = 0; $count < 100; $count++) {
                array_map((new Account('Ada'))->book(...), range(1, 10));
            }
        },
        'Nothing but arithmetic' => static fn(): Closure => static function (): int {
            for ([$count, $sum] = [0, 0]; $count < 20_000; $count++) {
                $sum = (($sum * 31) + $count) % 65_521;
            }
            return $sum;
        },
    ];
}

function cpuSeconds(): float
{
    $usage = getrusage();
    return (
        $usage['ru_utime.tv_sec']
        + $usage['ru_stime.tv_sec']
        + (($usage['ru_utime.tv_usec'] + $usage['ru_stime.tv_usec']) / 1e6)
    );
}

function measure(Closure $round): float
{
    $scheduler = new Scheduler();
    $task = static function () use ($scheduler, $round): void {
        for ($count = 0; $count < 100; $count++) {
            $round();
            $scheduler->yield();
        }
    };
    $round();
    $start = cpuSeconds();
    $scheduler->all(array_fill(0, 8, $task));
    return cpuSeconds() - $start;
}

function measureInChild(string $name, bool $isOn): float
{
    $settings = [
        'extension=' . getenv('FIBER_SCHEDULER_SO'),
        'opcache.enable_cli=1',
        'opcache.jit=disable',
        'fiber_scheduler.races=' . (int) $isOn,
    ];
    $options = implode(' ', array_map(
        static fn(string $setting): string => '-d ' . escapeshellarg($setting),
        $settings,
    ));
    $output = (string) shell_exec(
        escapeshellarg(PHP_BINARY) . " {$options} " . escapeshellarg(__FILE__) . ' ' . escapeshellarg($name),
    );
    return is_numeric($output) ? (float) $output : throw new RuntimeException("{$name} failed: {$output}");
}

if (isset($argv[1])) {
    error_reporting(E_ALL & ~E_DEPRECATED);
    exit((string) measure(workloads()[$argv[1]]()));
}
foreach (array_keys(workloads()) as $name) {
    [$off, $on] = [INF, INF];
    for ($round = 0; $round < ROUNDS; $round++) {
        [$off, $on] = [min($off, measureInChild($name, false)), min($on, measureInChild($name, true))];
    }
    printf("%-26s %4.0f ms off, %4.0f ms on, %.1f times\n", $name, $off * 1e3, $on * 1e3, $on / $off);
}
