<?php

declare(strict_types=1);

use Scheduler\Channel;
use Scheduler\Deferred;
use Scheduler\Pool;
use Scheduler\Scope;
use Scheduler\Semaphore;

/** Thrown only by tests, so it cannot be mistaken for an exception of the extension. */
final class Failure extends Exception {}

/** Runs a callback when it is freed. */
final class OnDestruct
{
    public ?object $cycle = null;

    public function __construct(
        private Closure $callback,
    ) {}

    public function __destruct()
    {
        ($this->callback)();
    }
}

/** One line for a value. Of exceptions, only a Failure shows its message. */
function describe(mixed $value): string
{
    return match (true) {
        $value instanceof Failure => "Failure({$value->getMessage()})",
        $value instanceof UnitEnum => $value->name,
        is_object($value) => (new ReflectionClass($value))->getShortName(),
        is_array($value) && array_is_list($value) => '[' . implode(', ', array_map(describe(...), $value)) . ']',
        is_array($value) => '{'
            . implode(', ', array_map(
                static fn(int|string $key): string => "{$key}: " . describe($value[$key]),
                array_keys($value),
            ))
            . '}',
        default => json_encode($value, JSON_THROW_ON_ERROR | JSON_UNESCAPED_SLASHES),
    };
}

function show(string $label, mixed $value): void
{
    echo $label, ': ', describe($value), "\n";
}

/** What the call returned, or "throws" and what it threw. */
function outcome(callable $call): string
{
    try {
        return describe($call());
    } catch (Throwable $error) {
        return 'throws ' . describe($error);
    }
}

function attempt(string $label, callable $call): void
{
    $outcome = outcome($call);
    echo "{$label}: {$outcome}\n";
}

function thrownBy(callable $call): Throwable
{
    try {
        $call();
    } catch (Throwable $error) {
        return $error;
    }

    throw new LogicException('Nothing was thrown');
}

function section(string $title): void
{
    echo "-- {$title}\n";
}

/** Prints the text unless it holds every needle. */
function showMentions(string $label, string $text, string ...$needles): void
{
    $missing = array_filter($needles, static fn(string $needle): bool => !str_contains($text, $needle));
    echo $label, ': ', $missing === [] ? 'complete' : 'lacks ' . implode(', ', $missing) . " in:\n{$text}", "\n";
}

/** The caller's place, some lines further down, as "file.php:12". */
function site(int $linesBelow = 0): string
{
    $caller = debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS, 1)[0];

    return basename($caller['file']) . ':' . ($caller['line'] + $linesBelow);
}

/** A scheduler that prints each failure that nobody observed. */
function reportingScheduler(float $grace = 1.0): Scheduler
{
    return new Scheduler(onError: static fn(Throwable $error) => show('reported', $error), grace: $grace);
}

/** Gives every ready task enough turns to finish or park. */
function letTasksPark(Scheduler $scheduler): void
{
    for ($turn = 0; $turn < 10; $turn++) {
        $scheduler->yield();
    }
}

/** A task body that parks until cancelled. Its clean-up waits, so whoever does not await it prints first. */
function parksUntilCancelled(string $name): Closure
{
    return static function () use ($name): void {
        $scheduler = Scheduler::current();
        try {
            $scheduler->sleep(INF);
        } finally {
            $scheduler->yield();
            echo "{$name} cleaned up\n";
        }
    };
}

/** A task body that parks until cancelled and then throws a Failure. */
function failsInCleanUp(string $message): Closure
{
    return static function () use ($message): void {
        outcome(static fn() => Scheduler::current()->sleep(INF));

        throw new Failure($message);
    };
}

/** Seconds since a reading of now(), to the millisecond. */
function since(float $start): float
{
    return round((new Scheduler())->now() - $start, 3);
}

/** Whether a million repetitions need no more resident memory than ten thousand, within 4 bytes each. */
function staysFlat(callable $repeat): bool
{
    $peakKilobytes = static fn(): int => (int) explode('VmHWM:', file_get_contents('/proc/self/status'))[1];
    $repeat(10_000);
    $before = $peakKilobytes();
    $repeat(1_000_000);

    return ($peakKilobytes() - $before) < 4_000;
}

/** A task body that sleeps and then returns the result, or throws it if it is an exception. */
function after(float $seconds, mixed $result): Closure
{
    return static function () use ($seconds, $result): mixed {
        Scheduler::current()->sleep($seconds);

        return $result instanceof Throwable ? throw $result : $result;
    };
}

/** @return array<string, Closure> One call for each kind of wait, none of which ends by itself. */
function endlessWaits(Scheduler $scheduler): array
{
    $forever = static fn() => $scheduler->sleep(INF);

    return [
        'sleep' => static fn() => $scheduler->sleep(3600),
        'waitReadable' => static function () use ($scheduler): void {
            $pair = socketPair();
            $scheduler->waitReadable($pair[0]);
        },
        'waitWritable' => static function () use ($scheduler): void {
            $pair = socketPair();
            fillSendBuffer($pair[0]);
            $scheduler->waitWritable($pair[0]);
        },
        'pipe' => static function () use ($scheduler): void {
            [$source, $sink] = [socketPair(), socketPair()];
            $scheduler->pipe($source[0], $sink[0]);
        },
        // 10 is SIGUSR1, whose constant needs pcntl.
        'waitSignal' => static fn() => $scheduler->waitSignal(10),
        'Task::await' => static function () use ($scheduler, $forever): void {
            $other = $scheduler->spawn($forever);
            try {
                $other->await();
            } finally {
                $other->cancel();
            }
        },
        'Deferred::await' => static fn() => (new Deferred())->await(),
        'send' => static fn() => (new Channel())->send(1),
        'receive' => static fn() => (new Channel())->receive(),
        'foreach' => static fn() => iterator_to_array(new Channel()),
        'select' => static fn() => Channel::select([new Channel(), new Channel()]),
        'acquire' => static function (): void {
            $semaphore = new Semaphore();
            $semaphore->acquire();
            $semaphore->acquire();
        },
        'Pool::with' => static function (): void {
            $pool = new Pool(static fn() => new stdClass(), 1);
            $pool->with(static fn() => $pool->with(static fn() => null));
        },
        'run' => static function () use ($forever): void {
            $inner = new Scheduler();
            $inner->spawn($forever);
            $inner->run();
        },
        'all' => static fn() => $scheduler->all([$forever]),
        'settle' => static fn() => $scheduler->settle([$forever]),
        'any' => static fn() => $scheduler->any([$forever]),
        'map' => static fn() => iterator_to_array($scheduler->map([1], $forever, 1)),
        'scope' => static fn() => $scheduler->scope(static fn(Scope $scope) => $scope->spawn($forever)),
        'timeout' => static fn() => $scheduler->timeout(3600, $forever),
    ];
}

/** A path that is removed when this process ends. */
function temporaryFile(string $contents = ''): string
{
    $path = tempnam(sys_get_temp_dir(), 'fiber_scheduler');
    file_put_contents($path, $contents);
    register_shutdown_function(static fn(int $owner) => getmypid() === $owner && unlink($path), getmypid());

    return $path;
}

/** What the call writes to PHP's error log. */
function logOf(callable $call): string
{
    $path = temporaryFile();
    $previous = ini_set('error_log', $path);
    try {
        $call();
    } finally {
        ini_set('error_log', (string) $previous);
    }

    return file_get_contents($path);
}

/** @return list<resource> */
function nonBlocking(mixed ...$streams): array
{
    foreach ($streams as $stream) {
        stream_set_blocking($stream, false);
    }

    return $streams;
}

/** @return list<resource> Both ends of a non-blocking Unix socket. */
function socketPair(): array
{
    return nonBlocking(...stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0));
}

/** @return list<resource> The client and the accepted end of a non-blocking loopback connection. */
function tcpPair(): array
{
    $listener = stream_socket_server('tcp://127.0.0.1:0', context: stream_context_create());
    $client = stream_socket_client(
        'tcp://' . stream_socket_get_name($listener, false),
        context: stream_context_create(),
    );

    return nonBlocking($client, stream_socket_accept($listener));
}

/** @return list<resource> The reading and the writing end of a non-blocking pipe. Needs posix. */
function fifoPair(): array
{
    $path = temporaryFile();
    unlink($path);
    posix_mkfifo($path, 0o600);

    return [fopen($path, 'rn'), fopen($path, 'wn')];
}

/** Writes until the kernel takes no more, and returns the byte count. */
function fillSendBuffer(mixed $stream): int
{
    $total = 0;
    do {
        $written = fwrite($stream, str_repeat('x', 65_536));
        $total += $written;
    } while ($written > 0);

    return $total;
}

function writeAll(Scheduler $scheduler, mixed $stream, string $bytes): void
{
    for ($offset = 0; $offset < strlen($bytes); $offset += $written) {
        $scheduler->waitWritable($stream);
        $written = fwrite($stream, substr($bytes, $offset, 65_536));
        if ($written === false) {
            throw new Failure('write failed');
        }
    }
}

/** Reads a non-blocking stream up to the length or its end. */
function readAll(Scheduler $scheduler, mixed $stream, int $length = PHP_INT_MAX): string
{
    $bytes = '';
    while (strlen($bytes) < $length && !feof($stream)) {
        $scheduler->waitReadable($stream);
        $bytes .= fread($stream, min(65_536, $length - strlen($bytes)));
    }

    return $bytes;
}

/**
 * Starts this PHP, with the test run's settings, on a script. Its stderr is joined to its stdout.
 *
 * @param list<string> $arguments
 * @return array{resource, resource} The process and its output.
 */
function startPhp(array $arguments, mixed $stdin = ['file', '/dev/null', 'r'], ?string $folder = null): array
{
    $command = implode(' ', [
        'exec',
        escapeshellarg(PHP_BINARY),
        getenv('TEST_PHP_EXTRA_ARGS'),
        ...array_map(escapeshellarg(...), $arguments),
    ]);
    $process = proc_open($command, [$stdin, ['pipe', 'w'], ['redirect', 1]], $pipes, $folder);

    return [$process, $pipes[1]];
}

/** Runs code in another PHP, with these helpers, and prints its output and exit status. */
function showPhpRun(string $code, mixed $stdin = ['file', '/dev/null', 'r']): void
{
    $script = temporaryFile('<?php require ' . var_export(__FILE__, true) . ";\n{$code}");
    [$process, $output] = startPhp([$script], $stdin);
    echo stream_get_contents($output);
    show('exit status', proc_close($process));
}
