<?php

declare(strict_types=1);

namespace Scheduler\Symfony\Messenger;

use Scheduler;
use Scheduler\Task;
use Symfony\Component\Console\ConsoleEvents;
use Symfony\Component\Console\Event\ConsoleCommandEvent;
use Symfony\Component\Console\Event\ConsoleTerminateEvent;
use Symfony\Component\Console\Output\OutputInterface;
use Symfony\Component\DependencyInjection\Container;
use Symfony\Component\ErrorHandler\ErrorHandler;
use Symfony\Component\EventDispatcher\EventSubscriberInterface;
use Symfony\Component\HttpKernel\KernelInterface;
use Symfony\Component\Messenger\Envelope;
use Symfony\Component\Messenger\Event\WorkerMessageFailedEvent;
use Symfony\Component\Messenger\Event\WorkerMessageReceivedEvent;
use Symfony\Component\Messenger\Event\WorkerRunningEvent;
use Symfony\Component\Messenger\Event\WorkerStartedEvent;
use Symfony\Component\Messenger\Event\WorkerStoppedEvent;
use Symfony\Component\Messenger\Worker;

/** @internal Messenger's own command and worker in a kernel of their own, fed by the intake. */
final class Slot implements EventSubscriberInterface
{
    public readonly Jobs $jobs;

    /** Whether it has handled a message since it was last idle. */
    public bool $hasWorked = false;

    /** Set once the worker has started, and its listeners with it. */
    private ?Intake $intake = null;
    private ?Worker $worker = null;
    private ?Task $task = null;

    /** The message that has yet to pass the rate limiter. */
    private ?Delivery $arrived = null;

    /** @var array<int, Delivery> More than one only with a batch handler. */
    private array $inHand = [];

    public function __construct(
        private readonly Supervisor $supervisor,
        private readonly MainServices $main,
        private readonly Invocation $invocation,
        Scheduler $scheduler,
    ) {
        $this->jobs = new Jobs($scheduler, $invocation->timeout);
    }

    public static function getSubscribedEvents(): array
    {
        return [
            WorkerStartedEvent::class => ['onStarted', \PHP_INT_MAX],
            WorkerMessageReceivedEvent::class => [['onArrived', \PHP_INT_MAX], ['onReceived', \PHP_INT_MIN]],
            WorkerMessageFailedEvent::class => ['onFailed', \PHP_INT_MAX],
            WorkerRunningEvent::class => ['onRunning', \PHP_INT_MIN],
            WorkerStoppedEvent::class => ['onStopped', \PHP_INT_MAX],
        ];
    }

    /** @param OutputInterface $banner For what the command says as it starts. */
    public function run(OutputInterface $banner): void
    {
        $this->task = Task::current();
        self::copyErrorHandler();
        $kernel = $this->main->bootAnother();
        $services = $this->jobs->services = $kernel->getContainer()->get(SlotServices::class);
        $services->dispatcher->addSubscriber($this);
        $stock = $services->command(
            new SlotBus($services->bus, $this->jobs),
            new SlotReceivers($this, $this->main->receivers),
            $this->main->rateLimiters,
        );
        $console = [$this->invocation->command, $this->invocation->input, $this->invocation->output];
        // Listeners give the log its console, and may choose a tenant or a locale.
        $services->dispatcher->dispatch(new ConsoleCommandEvent(...$console), ConsoleEvents::COMMAND);
        $status = 1;
        try {
            $status = $stock->run($this->invocation->inputFor($stock), $banner);
        } catch (DrainDeadline) {
            $this->putBack(0);
            $services->dispatcher->dispatch(new WorkerStoppedEvent($this->worker));
            $status = 0;
        } finally {
            // A message that kills every slot must not keep the worker busy.
            $this->putBack($this->supervisor->isStopping() ? 0 : 1000);
            $services->dispatcher->dispatch(
                new ConsoleTerminateEvent(...[...$console, $status]),
                ConsoleEvents::TERMINATE,
            );
            self::shutDown($kernel);
        }
    }

    public function hasStarted(): bool
    {
        return $this->intake !== null;
    }

    public function messagesInHand(): int
    {
        return \count($this->inHand);
    }

    public function cut(): void
    {
        $this->arrived === null ? $this->jobs->cut() : $this->task->cancel();
    }

    /**
     * The worker asks each transport in turn. The first waits for the intake, which has kept to the same order.
     *
     * @return list<Envelope>
     */
    public function receive(string $transport): array
    {
        $transports = $this->worker->getMetadata()->getTransportNames();
        if ($transport === (string) $transports[0]) {
            $this->intake ??= $this->supervisor->intake(array_map(\strval(...), $transports));
            $next = $this->intake->next($this);
            $this->hasWorked = $next instanceof Delivery;
            if ($next instanceof Delivery) {
                $this->arrived = $this->inHand[spl_object_id($next)] = $next;
            } elseif ($next === Lull::Closed) {
                $this->worker->stop();
            }
        }
        return $this->arrived?->transport === $transport ? [$this->arrived->envelope->with($this->arrived)] : [];
    }

    /** @param 'ack'|'reject' $method */
    public function settle(string $method, Envelope $envelope): void
    {
        $delivery = $envelope->last(Delivery::class);
        unset($this->inHand[spl_object_id($delivery)]);
        $this->intake->settle($method, $delivery, $envelope);
    }

    public function onStarted(WorkerStartedEvent $event): void
    {
        $this->worker ??= $event->getWorker();
    }

    public function onArrived(): void
    {
        if ($this->arrived !== null) {
            $this->intake->admit($this->arrived);
            $this->arrived = null;
        }
    }

    /** A message that a listener declines stays unacknowledged, as with Messenger's own worker. */
    public function onReceived(WorkerMessageReceivedEvent $event): void
    {
        $delivery = $event->getEnvelope()->last(Delivery::class);
        if (!$event->shouldHandle() && $delivery !== null) {
            unset($this->inHand[spl_object_id($delivery)]);
            $this->intake->sources->forget($delivery);
        }
    }

    public function onFailed(WorkerMessageFailedEvent $event): void
    {
        if ($event->getThrowable() instanceof DrainDeadline) {
            throw $event->getThrowable();
        }
        $this->supervisor->countFailure();
    }

    public function onRunning(WorkerRunningEvent $event): void
    {
        if (!$event->isWorkerIdle() && ($this->jobs->hasTimedOut || $this->supervisor->isStopping())) {
            $this->worker->stop();
        }
    }

    /** Whatever has stopped this worker, such as a limit or an application's listener, meant all of them. */
    public function onStopped(WorkerStoppedEvent $event): void
    {
        if ($event->getWorker() === $this->worker && !$this->jobs->hasTimedOut) {
            $this->supervisor->stop();
        }
    }

    private function putBack(int $delay): void
    {
        foreach ($this->inHand as $delivery) {
            $this->intake->putBack($delivery, $delay);
        }
        [$this->inHand, $this->arrived] = [[], null];
    }

    /** The collector cannot free a cycle that runs through an isolated property, such as the router's parameters. */
    private static function shutDown(KernelInterface $kernel): void
    {
        $container = $kernel->getContainer();
        $kernel->shutdown();
        if ($container instanceof Container) {
            $container->reset();
        }
    }

    /** A kernel that boots gives its logger to the error handler, which each task may have its own of. */
    private static function copyErrorHandler(): void
    {
        $handler = set_error_handler(null);
        restore_error_handler();
        if (\is_array($handler) && $handler[0] instanceof ErrorHandler) {
            set_error_handler([clone $handler[0], $handler[1]]);
        }
    }
}
