<?php

declare(strict_types=1);

namespace Bench\Harness;

/** A command line of --name=value options and patterns for rows. A wrong one ends the process. */
final class Arguments
{
    /** @var list<string> */
    private array $patterns = [];

    /**
     * @param list<string> $argv
     * @param array<string, string> $options Every option, with its default.
     */
    public function __construct(
        array $argv,
        public array $options,
    ) {
        foreach (array_slice($argv, 1) as $argument) {
            if (!str_starts_with($argument, '-')) {
                $this->patterns[] = $argument;
            } elseif (preg_match('/^--(\w+)=(.+)$/', $argument, $option) && isset($options[$option[1]])) {
                $this->options[$option[1]] = $option[2];
            } else {
                self::refuse("unknown option {$argument}: see scripts/bench --help");
            }
        }
    }

    public static function refuse(string $message): never
    {
        fwrite(STDERR, "error: {$message}\n");
        exit(2);
    }

    /**
     * @template T
     * @param array<string, T> $items
     * @param list<string> $patterns
     * @return array<string, T>
     */
    public static function matching(array $items, array $patterns): array
    {
        $matches =
            static fn(string $name): bool => (bool) array_filter($patterns, static fn(string $pattern): bool => fnmatch(
                $pattern,
                $name,
                FNM_CASEFOLD,
            ));
        return array_filter($items, $matches, ARRAY_FILTER_USE_KEY);
    }

    /**
     * @template T
     * @param array<string, T> $rows
     * @return null|array<string, T> Null if no row was named.
     */
    public function chosen(array $rows): ?array
    {
        $unknown = array_filter(
            $this->patterns,
            static fn(string $pattern): bool => self::matching($rows, [$pattern]) === [],
        );
        if ($unknown !== []) {
            self::refuse(
                'no row matches ' . implode(' or ', $unknown) . '. The rows are: ' . implode(' ', array_keys($rows)),
            );
        }
        return $this->patterns === [] ? null : self::matching($rows, $this->patterns);
    }
}
