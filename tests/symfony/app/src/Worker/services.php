<?php

declare(strict_types=1);

namespace App\Worker;

use App\Entity\Customer;
use App\Entity\Purchase;
use Doctrine\DBAL\Connection;
use Doctrine\ORM\EntityManager;
use Doctrine\ORM\EntityManagerInterface;
use Doctrine\Persistence\Proxy;
use Monolog\LogRecord;
use Psr\Log\LoggerInterface;
use QueueJob;
use RuntimeException;
use Scheduler;
use Symfony\Bridge\Doctrine\ManagerRegistry;
use Symfony\Component\DependencyInjection\Container;
use Symfony\Component\EventDispatcher\EventSubscriberInterface;
use Symfony\Component\HttpKernel\KernelInterface;
use Symfony\Component\Messenger\Attribute\AsMessageHandler;
use Symfony\Component\Messenger\Envelope;
use Symfony\Component\Messenger\Event;
use Symfony\Component\Messenger\Exception\StopWorkerException;
use Symfony\Component\Messenger\Exception\UnrecoverableMessageHandlingException;
use Symfony\Component\Messenger\Handler\Acknowledger;
use Symfony\Component\Messenger\Handler\BatchHandlerInterface;
use Symfony\Component\Messenger\Handler\BatchHandlerTrait;
use Symfony\Component\Messenger\MessageBusInterface;
use Symfony\Component\Messenger\Stamp\DispatchAfterCurrentBusStamp;
use Symfony\Component\Messenger\Stamp\RedeliveryStamp;
use Symfony\Component\Messenger\Transport\Serialization\SerializerInterface;
use Symfony\Component\Messenger\Transport\TransportFactoryInterface;
use Symfony\Component\Messenger\Transport\TransportInterface;
use Symfony\Contracts\Service\ResetInterface;

/** Tells the test, by the file SHOP_NOTES. */
function note(string $line): void
{
    getenv('SHOP_NOTES') && file_put_contents(getenv('SHOP_NOTES'), "{$line}\n", FILE_APPEND);
}

function isNoted(string $line): bool
{
    return in_array($line, file(getenv('SHOP_NOTES'), FILE_IGNORE_NEW_LINES), true);
}

final class Registry extends ManagerRegistry implements ResetInterface
{
    public function __construct(Container $container)
    {
        $this->container = $container;
        parent::__construct(
            'ORM',
            ['default' => Connection::class],
            ['default' => EntityManager::class],
            'default',
            'default',
            Proxy::class,
        );
    }

    public function reset(): void
    {
        $this->getManager()->isOpen() ? $this->getManager()->clear() : $this->resetManager();
    }
}

/** A service that is reset between jobs, and the log's context. */
final class Current implements ResetInterface
{
    public int|string|null $job = null;

    public function __invoke(LogRecord $record): LogRecord
    {
        return $record->with(message: "{$record->message} [in {$this->job}]");
    }

    public function reset(): void
    {
        $this->job = null;
    }
}

final class Job
{
    public function __construct(
        public readonly array $plan,
    ) {}
}

/** Its rows are purchases. */
#[AsMessageHandler]
final class JobHandler
{
    public function __construct(
        private readonly Current $current,
        private readonly EntityManagerInterface $em,
        private readonly MessageBusInterface $bus,
    ) {}

    public function __invoke(Job $message): void
    {
        $job = new QueueJob($message->plan);
        $this->current->job ??= $job->id;
        if ($job->onlyWaits) {
            $job->work();

            return;
        }
        $this->em->wrapInTransaction(function () use ($job): void {
            $ann = $this->em->find(Customer::class, 1);
            $this->em->persist(new Purchase($ann, "{$job->id} began"));
            $this->em->flush();
            foreach ($job->followUps() as $plan) {
                $this->bus->dispatch(new Job($plan), [new DispatchAfterCurrentBusStamp()]);
            }
            $job->work();
            $this->em->persist(new Purchase($ann, "{$job->id} saw {$this->current->job}"));
        });
    }
}

final class Chore
{
    /** @param list<string> $steps Each is a method of Chores, and its arguments after colons. */
    public function __construct(
        public readonly string $name,
        public readonly array $steps,
    ) {}
}

final class Chores
{
    private string $name;
    private ?Container $container = null;

    public function __construct(
        private readonly Current $current,
        private readonly EntityManagerInterface $em,
        private readonly LoggerInterface $logger,
        private readonly KernelInterface $kernel,
        private readonly array $locks,
    ) {}

    public function __destruct()
    {
        $this->container === null || note('container freed');
    }

    #[AsMessageHandler]
    public function first(Chore $chore): void
    {
        in_array('twoHandlers', $chore->steps, true) && note("{$chore->name} prepared");
    }

    #[AsMessageHandler]
    public function second(Chore $chore): void
    {
        $this->current->job ??= $this->name = $chore->name;
        note("{$chore->name} began");
        foreach (array_diff($chore->steps, ['twoHandlers']) as $step) {
            $arguments = explode(':', $step);
            $this->{array_shift($arguments)}(...$arguments);
        }
        note("{$chore->name} ended");
    }

    private function await(string $line): void
    {
        while (!isNoted($line)) {
            usleep(3000);
        }
    }

    private function compute(string $until = 'never'): void
    {
        // Nothing here lets another task run.
        while (!isNoted($until)) {
            for ($end = hrtime(true) + 1e6; hrtime(true) < $end;) {
                continue;
            }
        }
    }

    private function computeStubbornly(): void
    {
        while (true) {
            try {
                $this->compute();
            } catch (RuntimeException) {
                continue;
            }
        }
    }

    private function fail(string $how = ''): never
    {
        throw match ($how) {
            'for good' => new UnrecoverableMessageHandlingException('for good'),
            'and stop' => new StopWorkerException(),
            '' => new RuntimeException('as planned'),
        };
    }

    private function crash(): void
    {
        ini_set('memory_limit', '128M');
        note(str_repeat('x', 1 << 30));
    }

    private function log(): void
    {
        $this->logger->warning("{$this->name} speaks");
    }

    private function grant(string $id): void
    {
        $this->em->find(Customer::class, (int) $id)->grant(1);
    }

    private function flush(): void
    {
        $this->em->flush();
    }

    private function begin(): void
    {
        $this->em->beginTransaction();
    }

    private function stall(): void
    {
        $this->em->getConnection()->fetchOne('SELECT 1 WHERE ' . \App\Database::sleep(60));
    }

    private function giveUpOnWaiting(): void
    {
        try {
            $this->await('never');
        } catch (\Throwable) {
            note('gave up');
        }
    }

    /** As the router's context does, by its expression functions. */
    private function isolateContainer(): void
    {
        $this->container = $this->kernel->getContainer();
        Scheduler\Isolation::properties($this, 'container');
    }

    private function lock(string $store): void
    {
        $lock = $this->locks[$store]->createLock(getenv('SHOP_PREFIX'));
        $lock->acquire(true);
        note("{$store} locked");
        usleep(5000);
        note("{$store} unlocked");
        $lock->release();
    }

    /** The consumer's flush can only go on once it is seen that the producer waits for it. */
    private function pipeline(): void
    {
        $customers = new Scheduler\Channel();
        (new Scheduler())->all([
            function () use ($customers): void {
                array_map($customers->send(...), $this->em->getRepository(Customer::class)->findAll());
                $customers->close();
            },
            function () use ($customers): void {
                foreach ($customers as $customer) {
                    $customer->grant(10);
                    $this->em->flush();
                }
            },
        ]);
    }

    private function inChild(string $method, string ...$arguments): void
    {
        (new Scheduler())->all([fn() => $this->{$method}(...$arguments)]);
    }
}

final class Parcel
{
    public function __construct(
        public readonly string $name,
    ) {}
}

#[AsMessageHandler]
final class ParcelHandler implements BatchHandlerInterface
{
    use BatchHandlerTrait;

    public function __invoke(Parcel $parcel, ?Acknowledger $ack = null): mixed
    {
        return $this->handle($parcel, $ack);
    }

    private function process(array $jobs): void
    {
        foreach ($jobs as [$parcel, $ack]) {
            note("{$parcel->name} shipped");
            $ack->ack();
        }
    }
}

/** Notes the worker's events. It dies once of a chore named "fatal to its slot". */
final class Events implements EventSubscriberInterface
{
    public static function getSubscribedEvents(): array
    {
        return array_fill_keys([
            Event\WorkerStartedEvent::class,
            Event\WorkerMessageReceivedEvent::class,
            Event\WorkerMessageHandledEvent::class,
            Event\WorkerMessageFailedEvent::class,
            Event\WorkerMessageRetriedEvent::class,
            Event\WorkerRateLimitedEvent::class,
            Event\WorkerRunningEvent::class,
            Event\WorkerStoppedEvent::class,
        ], 'note');
    }

    public function note(object $event): void
    {
        $line = preg_replace('/^.*\\\\Worker(Message)?|Event$/', '', $event::class);
        if ($event instanceof Event\AbstractWorkerMessageEvent) {
            $retries = RedeliveryStamp::getRetryCountFromEnvelope($event->getEnvelope());
            $line .= ' ' . ($event->getEnvelope()->getMessage()->name ?? 'job') . " #{$retries}";
        }
        if ($event instanceof Event\WorkerMessageFailedEvent) {
            $line .= ': ' . preg_replace('/^Handling ".*?" failed: /', '', $event->getThrowable()->getMessage());
        }
        $isFatal = $line === 'Received fatal to its slot #0' && !isNoted($line);
        note($event instanceof Event\WorkerRunningEvent && $event->isWorkerIdle() ? 'Idle' : $line);
        $isFatal && throw new RuntimeException('the listener broke');
    }
}

/** An empty transport that notes each poll, and blocks for SHOP_BLOCK seconds. */
final class NotedTransport implements TransportFactoryInterface, TransportInterface
{
    public function createTransport(string $dsn, array $options, SerializerInterface $serializer): TransportInterface
    {
        return $this;
    }

    public function supports(string $dsn, array $options): bool
    {
        return $dsn === 'noted://';
    }

    public function get(): iterable
    {
        note('polled');
        getenv('SHOP_BLOCK') && Scheduler\Isolation::atomic(static fn() => usleep((int) (getenv('SHOP_BLOCK') * 1e6)));

        return [];
    }

    public function ack(Envelope $envelope): void {}

    public function reject(Envelope $envelope): void {}

    public function send(Envelope $envelope): Envelope
    {
        return $envelope;
    }
}
