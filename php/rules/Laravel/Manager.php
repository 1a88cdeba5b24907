<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use BackedEnum;
use Scheduler\Rules\Members;
use UnitEnum;

/** How one of Laravel's managers names and keeps its drivers. */
final class Manager
{
    /**
     * @param string $list The property that holds them.
     * @param ?string $section Where they are configured.
     * @param ?string $default The method that names the default one. Without it, that name is "default".
     */
    public function __construct(
        public readonly string $list,
        public readonly ?string $section = null,
        private readonly ?string $default = 'getDefaultDriver',
    ) {}

    public function name(object $manager, mixed $name): string
    {
        return (string) match (true) {
            $name instanceof BackedEnum => $name->value,
            $name instanceof UnitEnum => $name->name,
            $name !== null && $name !== '' => $name,
            default => $this->default === null ? 'default' : $manager->{$this->default}(),
        };
    }

    /** The key of its {@see Choice}. A connection's "::read" and "::write" sides share one. */
    public function key(object $manager, string $name): string
    {
        return ($this->section ?? $manager::class) . '.' . explode('::', $name)[0];
    }

    /** @return array<string, mixed> */
    public function drivers(object $manager): array
    {
        return Members::get($manager, $this->list) ?? [];
    }
}
