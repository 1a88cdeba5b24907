<?php

declare(strict_types=1);

namespace Bench\Harness;

use Bench\Contender;

/** How to start PHP for one contender. Peers are found through the environment. */
final class Setup
{
    public const OURS = 'fiber_scheduler';
    public const OURS_BLOCKING = 'fiber_scheduler, blocking';
    public const BASELINE = 'Baseline';
    public const BASELINE_BLOCKING = 'Baseline, blocking';
    public const SWOOLE = 'Swoole';
    public const SWOOLE_CALLBACKS = 'Swoole, callbacks';
    public const SWOW = 'Swow';
    public const AMP = 'Amp';
    public const AMP_UV = 'Amp, uv';
    public const REVOLT = 'Revolt';
    public const REVOLT_UV = 'Revolt, uv';
    public const USERLAND = 'Userland';
    public const FLOOR = 'Floor';

    public const PEERS = [
        self::SWOOLE,
        self::SWOOLE_CALLBACKS,
        self::SWOW,
        self::AMP,
        self::AMP_UV,
        self::REVOLT,
        self::REVOLT_UV,
        self::USERLAND,
    ];

    /** Swoole's stacks come from malloc. With glibc's defaults, a wave of tasks costs it ten times as much. */
    private const MALLOC_KEEPS_MEMORY = ['MALLOC_TRIM_THRESHOLD_=4000000000', 'MALLOC_MMAP_THRESHOLD_=33554432'];

    /**
     * @param ?class-string $class The contender that workloads get as their first argument.
     * @param list<string> $extensions Variables that name the extensions to load.
     * @param list<string> $libraries Variables that name the checkouts to autoload from.
     * @param list<string> $settings Environment variables to set, as NAME=VALUE.
     */
    private function __construct(
        private readonly ?string $class,
        private readonly array $extensions = [],
        private readonly array $libraries = [],
        private readonly array $settings = [],
    ) {}

    public static function of(string $contender): self
    {
        [$revolt, $amp] = [['BENCH_REVOLT'], ['BENCH_REVOLT', 'BENCH_AMP', 'BENCH_AMP_PIPELINE']];
        return match ($contender) {
            self::OURS => new self(Contender\FiberScheduler::class, ['FIBER_SCHEDULER_SO']),
            self::OURS_BLOCKING => new self(Contender\BlockingServer::class, ['FIBER_SCHEDULER_SO']),
            self::BASELINE => new self(Contender\FiberScheduler::class, ['BENCH_BASELINE']),
            self::BASELINE_BLOCKING => new self(Contender\BlockingServer::class, ['BENCH_BASELINE']),
            self::SWOOLE => new self(Contender\Swoole::class, ['BENCH_SWOOLE'], [], self::MALLOC_KEEPS_MEMORY),
            self::SWOOLE_CALLBACKS => new self(Contender\SwooleCallbacks::class, ['BENCH_SWOOLE']),
            self::SWOW => new self(Contender\Swow::class, ['BENCH_SWOW']),
            self::AMP => new self(Contender\Amp::class, [], $amp),
            self::AMP_UV => new self(Contender\Amp::class, ['BENCH_UV'], $amp),
            self::REVOLT => new self(Contender\Revolt::class, [], $revolt),
            self::REVOLT_UV => new self(Contender\Revolt::class, ['BENCH_UV'], $revolt),
            self::USERLAND => new self(Contender\Userland::class),
        };
    }

    public static function plainPhp(): self
    {
        return new self(null);
    }

    /** For workloads that call the extension themselves. */
    public static function extensionOnly(): self
    {
        return new self(null, ['FIBER_SCHEDULER_SO']);
    }

    public function isPresent(): bool
    {
        $exists = static fn(string $variable): bool => file_exists((string) getenv($variable));
        return !in_array(false, array_map($exists, [...$this->extensions, ...$this->libraries]), true);
    }

    /** @return list<string> */
    public function phpOptions(): array
    {
        return array_map(static fn(string $variable): string => '-dextension=' . getenv($variable), $this->extensions);
    }

    /**
     * @param array{class-string, string} $workload
     * @param array<string, mixed> $arguments
     * @return list<string>
     */
    public function command(array $workload, array $arguments): array
    {
        return [
            ...($this->settings === [] ? [] : ['env', ...$this->settings]),
            PHP_BINARY,
            ...$this->phpOptions(),
            '-dmemory_limit=-1',
            dirname(__DIR__, 2) . '/programs/worker.php',
            implode('::', $workload),
            json_encode($arguments, JSON_THROW_ON_ERROR),
            ...((array) $this->class),
        ];
    }
}
