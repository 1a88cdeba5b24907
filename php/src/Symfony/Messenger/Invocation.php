<?php

declare(strict_types=1);

namespace Scheduler\Symfony\Messenger;

use Symfony\Component\Console\Command\Command;
use Symfony\Component\Console\Exception\InvalidOptionException;
use Symfony\Component\Console\Input\ArrayInput;
use Symfony\Component\Console\Input\InputInterface;
use Symfony\Component\Console\Output\OutputInterface;
use Symfony\Component\Console\Style\SymfonyStyle;

/** @internal One run of the command, with the options that hold for all slots together. Times are in seconds. */
final class Invocation
{
    public readonly int $concurrency;
    public readonly float $timeout;
    public readonly float $drain;
    public readonly float $sleep;
    public readonly ?int $keepalive;

    public function __construct(
        public readonly Command $command,
        public readonly InputInterface $input,
        public readonly OutputInterface $output,
    ) {
        $this->concurrency = $this->count('concurrency');
        $this->timeout = $this->seconds('timeout') > 0 ? $this->seconds('timeout') : \INF;
        $this->drain = $this->seconds('drain') ?? \INF;
        $this->sleep = $this->seconds('sleep');
        $keepsAlive = $input->hasOption('keepalive') && $input->hasParameterOption('--keepalive');
        $this->keepalive = $keepsAlive ? $this->count('keepalive', 5) : null;
    }

    /**
     * Messenger's own command checks these, before the first message is taken.
     *
     * @param 'limit'|'failure-limit'|'time-limit' $option
     */
    public function limit(string $option): float
    {
        $limit = (int) $this->input->getOption($option);
        return $limit > 0 ? $limit : \INF;
    }

    public function fetchSize(): int
    {
        return (int) ($this->input->getOptions()['fetch-size'] ?? 1);
    }

    /** From Symfony 8.1, a bare `--no-reset` is null. */
    public function resets(): bool
    {
        return !\in_array($this->input->getOption('no-reset'), [true, null], true);
    }

    /** The intake sleeps and keeps messages alive for all slots. */
    public function inputFor(Command $stock): InputInterface
    {
        $parameters = ['receivers' => $this->input->getArgument('receivers'), '--sleep' => 0];
        foreach ($stock->getDefinition()->getOptions() as $name => $option) {
            if ($name !== 'keepalive' && $this->input->getOption($name) !== $option->getDefault()) {
                $parameters += ["--{$name}" => $this->input->getOption($name)];
            }
        }
        $input = new ArrayInput($parameters);
        $input->setInteractive(false);
        return $input;
    }

    public function warn(string $message): void
    {
        (new SymfonyStyle($this->input, $this->output))
            ->getErrorStyle()
            ->warning($message);
    }

    private function count(string $option, ?int $default = null): int
    {
        $value = $this->input->getOption($option) ?? $default;
        if ((int) filter_var($value, \FILTER_VALIDATE_INT) < 1) {
            throw new InvalidOptionException("Option \"{$option}\" must be a positive integer, \"{$value}\" passed.");
        }
        return (int) $value;
    }

    private function seconds(string $option): ?float
    {
        $value = $this->input->getOption($option);
        if ($value !== null && (!is_numeric($value) || $value < 0)) {
            throw new InvalidOptionException("Option \"{$option}\" must be a number of seconds, \"{$value}\" passed.");
        }
        return $value === null ? null : (float) $value;
    }
}
