<?php

declare(strict_types=1);

namespace Scheduler\Symfony\Messenger;

use Symfony\Component\Console\Attribute\AsCommand;
use Symfony\Component\Console\Input\InputInterface;
use Symfony\Component\Console\Input\InputOption;
use Symfony\Component\Console\Output\OutputInterface;
use Symfony\Component\Messenger\Command\ConsumeMessagesCommand;

/** @internal `messenger:consume`, with several messages in hand. */
#[AsCommand(name: 'scheduler:consume', description: 'Consume several messages at once, in one process')]
final class ConsumeCommand extends ConsumeMessagesCommand
{
    private MainServices $services;
    private ?Supervisor $supervisor = null;

    public function setServices(MainServices $services): void
    {
        $this->services = $services;
    }

    /** The watchdog has the alarm. */
    public function getSubscribedSignals(): array
    {
        return array_filter(parent::getSubscribedSignals(), static fn(int $signal): bool => $signal !== \SIGALRM);
    }

    public function handleSignal(int $signal, int|false $previousExitCode = 0): int|false
    {
        if ($this->supervisor === null) {
            return 0;
        }
        $this->supervisor->handleSignal($signal);
        return false;
    }

    protected function configure(): void
    {
        parent::configure();
        $value = InputOption::VALUE_REQUIRED;
        $this
            ->addOption('concurrency', null, $value, 'How many messages are handled at once', 16)
            ->addOption('timeout', null, $value, 'Seconds after which the handling of a message fails')
            ->addOption('drain', null, $value, 'Seconds that a stopping worker waits for the messages in hand');
    }

    /** The parent would set the alarm for its keepalives. */
    protected function initialize(InputInterface $input, OutputInterface $output): void {}

    protected function execute(InputInterface $input, OutputInterface $output): int
    {
        $this->supervisor = new Supervisor($this->services, new Invocation($this, $input, $output));
        try {
            return $this->supervisor->run();
        } finally {
            $this->supervisor = null;
        }
    }
}
