<?php
require_once __DIR__ . '/../support/serial.php';

/**
 * A Fiber observer that keeps its books in the three ways that tracers do, and checks the order of PHP's calls.
 * Like OpenTelemetry's, it is registered through FFI.
 */
final class Tracer
{
    private const INIT = 0, RUNNING = 1, SUSPENDED = 2, DEAD = 3;

    /** @var list<string> */
    public array $complaints = [];
    /** @var array<int, list<string>> Open spans, forked when a context is made, as by Datadog and OpenTelemetry. */
    private array $spans = [];
    /** @var array<int, string> The span that was open in the context that started each, as New Relic takes it. */
    private array $starters = [];
    /** @var array<int, string> For contexts of the Fiber kind. New Relic takes all others for the main program. */
    private array $lives = [];
    private int $current = 0;
    private array $ended = [];
    private FFI $engine;

    public function __construct()
    {
        $this->engine = $engine = FFI::cdef('
            typedef struct { intptr_t handle, kind, function, cleanup, stack; int status; } context;
            extern intptr_t zend_ce_fiber;
            void zend_observer_fiber_init_register(void (*)(intptr_t));
            void zend_observer_fiber_switch_register(void (*)(intptr_t, intptr_t));
            void zend_observer_fiber_destroy_register(void (*)(intptr_t));');
        $engine->zend_observer_fiber_init_register($this->init(...));
        $engine->zend_observer_fiber_switch_register($this->switch(...));
        $engine->zend_observer_fiber_destroy_register($this->destroy(...));
    }

    /** Runs the body in a span, and returns what it does. */
    public function span(string $name, Closure $body): mixed
    {
        $this->spans[$this->current][] = $name;
        try {
            return $body();
        } finally {
            $this->expect(array_pop($this->spans[$this->current]) === $name, "$name closed another span");
        }
    }

    public function path(): string
    {
        return implode('/', $this->spans[$this->current] ?? []);
    }

    public function startedIn(): string
    {
        return $this->starters[$this->current] ?? 'the main program';
    }

    /** How many Fibers had each sequence of events since the last call, and how many are left. */
    public function tally(): array
    {
        [$ended, $this->ended] = [array_count_values($this->ended), []];
        ksort($ended);
        return $ended + ['alive' => count($this->lives)];
    }

    private function context(int $address): object
    {
        return $this->engine->cast('context *', $address);
    }

    private function init(int $context): void
    {
        $this->expect(!isset($this->lives[$context]), 'a second init');
        $this->spans[$context] = $this->spans[$this->current] ?? [];
        if ($this->context($context)->kind === $this->engine->zend_ce_fiber) {
            $this->lives[$context] = 'init';
        }
    }

    private function switch(int $from, int $to): void
    {
        if ($this->current === 0) {
            [$this->spans[$from], $this->current] = [$this->spans[0] ?? [], $from];
        }
        $this->expect($from === $this->current, 'a switch from a context that was not running');
        $this->expect(in_array($this->context($from)->status, [self::RUNNING, self::DEAD]), 'a switch from a stopped context');
        $this->expect(in_array($this->context($to)->status, [self::INIT, self::SUSPENDED]), 'a switch to a context that cannot run');
        if (isset($this->lives[$to]) && $this->context($to)->status === self::INIT) {
            $this->lives[$to] .= ' start';
            $this->starters[$to] = $this->path();
        }
        if (isset($this->lives[$from]) && $this->context($from)->status === self::DEAD) {
            $this->lives[$from] .= ' end';
        }
        $this->current = $to;
    }

    private function destroy(int $context): void
    {
        $this->expect($context !== $this->current, 'the running context was destroyed');
        if (isset($this->lives[$context])) {
            $this->ended[] = $this->lives[$context] . ' destroy';
        }
        unset($this->lives[$context], $this->spans[$context], $this->starters[$context]);
    }

    private function expect(bool $holds, string $complaint): void
    {
        if (!$holds) {
            $this->complaints[] = $complaint;
        }
    }
}
