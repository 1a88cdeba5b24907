<?php

declare(strict_types=1);

require_once __DIR__ . '/../support/databases.php';
require_once __DIR__ . '/../support/libraries.php';

/**
 * The application in app/, installed in a temporary folder both with the package and without, and its databases.
 * They are removed with this object.
 */
final class Installation
{
    /** Each has the same tables. Every user's name starts with that of its database. */
    private const DATABASES = ['main', 'replica', 'acme', 'globex'];

    private readonly string $folder;
    public readonly string $name;
    private readonly int $pid;

    /** @param list<'mysql'|'pgsql'|'sqlite'> $drivers */
    public function __construct(
        private readonly array $drivers = ['mysql'],
    ) {
        $this->name = uniqueName();
        $this->pid = getmypid();
        $this->folder = sys_get_temp_dir() . "/{$this->name}";
        $this->select();
        $this->install('plain', []);
        $this->install('package', [json_decode(file_get_contents(__DIR__ . '/../../php/src/Laravel/composer.json'))]);
        foreach ($drivers as $driver) {
            array_map(fn(string $database) => $this->createDatabase($driver, $database), $this->databases($driver));
        }
        $this->seed();
    }

    public function __destruct()
    {
        if (getmypid() !== $this->pid) {
            return;
        }
        exec('rm -rf ' . escapeshellarg($this->folder));
        foreach (array_diff($this->drivers, ['sqlite']) as $driver) {
            foreach ($this->databases($driver) as $database) {
                connectPdo($driver)->exec(
                    "DROP SCHEMA {$this->name}_{$database}" . ($driver === 'pgsql' ? ' CASCADE' : ''),
                );
            }
        }
    }

    /** Why Laravel cannot run here, if it cannot. */
    public static function obstacle(): ?string
    {
        $missing = array_filter(
            ['curl', 'mbstring', 'pdo_mysql', 'pdo_pgsql', 'pdo_sqlite', 'redis'],
            static fn(string $name): bool => !extension_loaded($name),
        );

        return match (true) {
            !is_file(LIBRARY_FOLDER . '/Illuminate/autoload.php') => 'Laravel is not in '
                . LIBRARY_FOLDER
                . ': use scripts/debian',
            $missing !== [] => 'the application needs ' . implode(', ', $missing),
            default => null,
        };
    }

    /** Makes this the one that applications boot from, here and in processes that start later. */
    public function select(): void
    {
        putenv("LARAVEL_TEST_NAME={$this->name}");
        putenv("LARAVEL_TEST_FOLDER={$this->folder}");
    }

    /** Users 1 to 3, of whom user N has N + 1 orders, and nothing else. */
    public function seed(): void
    {
        foreach ($this->drivers as $driver) {
            $pdo = $this->connect($driver, 'main');
            foreach (['users', 'orders', 'notes', 'jobs', 'failed_jobs', 'job_batches'] as $table) {
                $pdo->exec("DELETE FROM {$table}");
            }
            $this->fill($pdo, 'main');
        }
    }

    private function install(string $variant, array $packages): void
    {
        $base = "{$this->folder}/{$variant}";
        foreach (['bootstrap/cache', 'storage/views', 'vendor/composer'] as $folder) {
            mkdir("{$base}/{$folder}", recursive: true);
        }
        foreach (['config', 'lang', 'resources', 'routes'] as $folder) {
            symlink(__DIR__ . "/app/{$folder}", "{$base}/{$folder}");
        }
        $packages[] = [
            'name' => 'nesbot/carbon',
            'extra' => ['laravel' => ['providers' => ['Carbon\Laravel\ServiceProvider']]],
        ];
        file_put_contents("{$base}/vendor/composer/installed.json", json_encode(['packages' => $packages]));
        file_put_contents("{$base}/composer.json", '{"autoload": {"psr-4": {"App\\\\": "app/"}}}');
        mkdir("{$base}/app");
        touch("{$base}/.env");
    }

    private function databases(string $driver): array
    {
        return $driver === 'mysql' ? self::DATABASES : ['main'];
    }

    public function connect(string $driver, string $database = 'main'): PDO
    {
        if ($driver === 'sqlite') {
            $pdo = new PDO("sqlite:{$this->folder}/{$database}.sqlite");
            $pdo->exec('PRAGMA synchronous = OFF');

            return $pdo;
        }
        $pdo = connectPdo($driver);
        $pdo->exec(($driver === 'mysql' ? 'USE' : 'SET search_path TO') . " {$this->name}_{$database}");

        return $pdo;
    }

    private function createDatabase(string $driver, string $database): void
    {
        if ($driver !== 'sqlite') {
            connectPdo($driver)->exec("CREATE SCHEMA {$this->name}_{$database}");
        }
        $id = 'id ' . match ($driver) {
            'mysql' => 'INT AUTO_INCREMENT PRIMARY KEY',
            'pgsql' => 'SERIAL PRIMARY KEY',
            'sqlite' => 'INTEGER PRIMARY KEY',
        };
        $pdo = $this->connect($driver, $database);
        $pdo->exec("CREATE TABLE users ({$id}, name TEXT, password TEXT, remember_token TEXT, api_token TEXT)");
        $pdo->exec("CREATE TABLE notes ({$id}, text TEXT, is_pinned INT DEFAULT 0, created_at TEXT, updated_at TEXT)");
        if ($database !== 'main') {
            $this->fill($pdo, $database);

            return;
        }
        $pdo->exec("CREATE TABLE orders ({$id}, user_id INT, total INT)");
        $pdo->exec(
            "CREATE TABLE jobs ({$id}, queue VARCHAR(99), payload TEXT, attempts INT, reserved_at INT, available_at INT, created_at INT)",
        );
        $pdo->exec('CREATE INDEX jobs_queue ON jobs (queue)');
        $pdo->exec(
            "CREATE TABLE failed_jobs ({$id}, uuid TEXT, connection TEXT, queue TEXT, payload TEXT, exception TEXT, failed_at TEXT)",
        );
        $pdo->exec(
            'CREATE TABLE job_batches (id VARCHAR(99) PRIMARY KEY, name TEXT, total_jobs INT, pending_jobs INT, failed_jobs INT, '
            . 'failed_job_ids TEXT, options TEXT, cancelled_at INT, created_at INT, finished_at INT)',
        );
    }

    private function fill(PDO $pdo, string $database): void
    {
        static $hash = '';
        $hash = $hash === '' ? password_hash('secret', PASSWORD_BCRYPT, ['cost' => 4]) : $hash;
        [$users, $orders] = [[], []];
        foreach ([1, 2, 3] as $id) {
            $users[] = "({$id}, '{$database}{$id}', '{$hash}', 'remember{$id}', 'token{$id}')";
            array_push($orders, ...array_fill(0, $id + 1, "({$id}, {$id}0)"));
        }
        $pdo->exec('INSERT INTO users VALUES ' . implode(', ', $users));
        if ($database === 'main') {
            $pdo->exec('INSERT INTO orders (user_id, total) VALUES ' . implode(', ', $orders));
        }
    }
}
