<?php

declare(strict_types=1);

namespace Scheduler\Internal\Guzzle;

use Closure;
use CurlMultiHandle;
use GuzzleHttp\Handler\CurlMultiHandler;
use GuzzleHttp\Promise\Promise;
use GuzzleHttp\Promise\Utils;
use ReflectionFunction;
use Scheduler\Internal\Origin;
use SplQueue;

/**
 * The tasks that wait for one CurlMultiHandler. One of them, the leader, moves all transfers on, and the others park.
 * It runs no promise's callbacks while it leads, so a callback that blocks holds up nobody else.
 */
final class Transfers
{
    private const SHORTEST_PAUSE = 0.001;

    /** @var array<int, SplQueue<callable(): mixed>> For each leader, what tick() has queued for itself. */
    private static array $steps = [];

    private ?Origin $leader = null;
    private readonly Waiters $followers;
    private readonly Waiters $newRequests;

    private function __construct()
    {
        $this->followers = new Waiters();
        $this->newRequests = new Waiters();
    }

    private static function of(CurlMultiHandler $handler): self
    {
        $transfers = &Seams::of(CurlMultiHandler::class)->property($handler, 'schedulerTransfers');
        return $transfers ??= new self();
    }

    /** @return SplQueue<callable(): mixed>|null */
    public static function stepsOfTick(): ?SplQueue
    {
        return self::$steps === [] ? null : self::$steps[Origin::here()->task()] ?? null;
    }

    /** For a wait inside one of a transfer's own callbacks, such as on_headers. */
    public static function outsideTick(Closure $body): void
    {
        $steps = self::stepsOfTick();
        if ($steps === null) {
            $body();
            return;
        }
        $task = Origin::here()->task();
        unset(self::$steps[$task]);
        try {
            $body();
        } finally {
            self::$steps[$task] = $steps;
        }
    }

    /**
     * The seam of CurlMultiHandler::addRequest().
     *
     * @param array<string, mixed> $entry
     */
    public static function notice(CurlMultiHandler $handler, array $entry): void
    {
        $transfers = self::of($handler);
        $transfers->newRequests->wakeAll();
        if ($transfers->leader === null || !($entry['easy']->options['delay'] ?? 0)) {
            return;
        }
        // libcurl does not hear of a delayed request yet. Any removal ends the leader's curl_multi_select().
        foreach (array_filter(
            (array) $handler,
            static fn(mixed $it): bool => $it instanceof CurlMultiHandle,
        ) as $multi) {
            curl_multi_remove_handle($multi, curl_init());
        }
    }

    /** The seam of CurlMultiHandler::processMessages(). A cancellation in there would lose a finished transfer. */
    public static function finish(CurlMultiHandler $handler): void
    {
        $finish = static fn(): mixed => Seams::of(CurlMultiHandler::class)->original($handler, 'processMessages');
        self::of($handler)->followers->isEmpty() ? $finish() : Origin::shielded($finish);
    }

    /** Gives what to call in place of a transfer's wait function, or null for any other. */
    public static function waitFunction(Promise $promise, mixed $original): ?Closure
    {
        $handler = match (true) {
            is_array($original) => $original[0],
            $original instanceof Closure => (new ReflectionFunction($original))->getClosureThis(),
            default => null,
        };
        if (!$handler instanceof CurlMultiHandler || !property_exists(CurlMultiHandler::class, 'schedulerTransfers')) {
            return null;
        }
        return static function () use ($handler, $promise, $original): void {
            $transfers = self::of($handler);
            if ($transfers->isMidTick($handler)) {
                $original(true);
                return;
            }
            $transfers->await($handler, $promise);
            // Where the wait function is execute(), programs count on it to finish their other transfers too.
            while (is_array($original) && ($next = self::ownTransfer($handler)) !== null) {
                $transfers->await($handler, $next);
            }
        };
    }

    /** Whether a tick is under way that this code can neither wait for nor take over. */
    private function isMidTick(CurlMultiHandler $handler): bool
    {
        if (!$this->leader?->isRunning()) {
            return false;
        }
        $isInLibcurl = (((array) $handler)["\0" . CurlMultiHandler::class . "\0multiExecDepth"] ?? 0) > 0;
        return $this->leader->task() === Origin::here()->task() || $isInLibcurl && !Origin::canPark();
    }

    /** Code outside tasks also answers for what ended tasks have left. */
    private static function ownTransfer(CurlMultiHandler $handler): ?Promise
    {
        $owner = Job::origin()->owner();
        foreach (Seams::of(CurlMultiHandler::class)->property($handler, 'handles') as ['deferred' => $promise]) {
            $origin = Promises::isPending($promise) ? Ticket::of($promise)->origin : null;
            if (
                $origin?->isCancelled() === false
                && ($origin->owner() === $owner || $owner === 0 && $origin->hasEnded())
            ) {
                return $promise;
            }
        }
        return null;
    }

    private function await(CurlMultiHandler $handler, Promise $promise): void
    {
        $seams = Seams::of(CurlMultiHandler::class);
        $own = Queue::of(Job::origin());
        $news = [Ticket::of($promise)->waiters, $own->idleOwner];
        $entries = $seams->property($handler, 'handles');
        $id = array_key_first(array_filter($entries, static fn(array $entry): bool => $entry['deferred'] === $promise));
        unset($entries);
        try {
            while (true) {
                if ($own->hasJobs()) {
                    $this->offerLead();
                }
                Utils::queue()->run();
                if (!Promises::isPending($promise)) {
                    return;
                }
                if ($this->leader?->isRunning() && Origin::canPark()) {
                    Waiters::park([...$news, $this->followers]);
                    continue;
                }
                if (($seams->property($handler, 'handles')[$id ?? -1]['deferred'] ?? null) !== $promise) {
                    return;
                }
                $this->lead($handler, $news);
            }
        } finally {
            $this->offerLead();
        }
    }

    private function offerLead(): void
    {
        if (!$this->leader?->isRunning()) {
            $this->followers->wakeFirst();
        }
    }

    /**
     * One tick, which does not wait once there is news for the leader itself.
     *
     * @param list<Waiters> $news
     */
    private function lead(CurlMultiHandler $handler, array $news): void
    {
        $seams = Seams::of(CurlMultiHandler::class);
        $untilDelayed = static fn(): float => $seams->property($handler, 'delays')
            ? max(self::SHORTEST_PAUSE, $seams->call($handler, 'timeToNext') / 1e6)
            : INF;
        $news[] = $this->newRequests;
        $hasNews = false;
        $hurry = static function () use ($seams, $handler, &$hasNews): void {
            $hasNews = true;
            $seams->set($handler, 'selectTimeout', 0);
        };
        $timeout = $seams->property($handler, 'selectTimeout');
        // Code that cannot park takes over from a leader that is parked.
        [$parkedLeader, $this->leader] = [$this->leader, Origin::here()];
        $task = $this->leader->task();
        self::$steps[$task] = new SplQueue();
        try {
            $seams->set($handler, 'selectTimeout', min(max($timeout, self::SHORTEST_PAUSE), $untilDelayed()));
            Waiters::listen($news, $hurry, $handler->tick(...));
            $pause = $hasNews || $seams->property($handler, 'active') ? INF : $untilDelayed();
            if ($pause < INF) {
                Origin::canPark() ? Waiters::park($news, $pause) : usleep((int) ($pause * 1e6));
            }
        } finally {
            $seams->set($handler, 'selectTimeout', $timeout);
            $this->leader = $parkedLeader;
            unset(self::$steps[$task]);
        }
    }
}
