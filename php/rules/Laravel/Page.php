<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use Scheduler\Rules\Call;
use Scheduler\Rules\Members;
use WeakMap;

/**
 * The sections, stacks and fragments of a page whose render has spawned tasks, which add to them as its own code does.
 *
 * The view factory's properties are isolated, so they are copied in and out around each method that uses them.
 */
final class Page
{
    private const EMPTY = ['sections' => [], 'pushes' => [], 'prepends' => [], 'fragments' => [], 'renderedOnce' => []];

    /** @var ?WeakMap<object, true> */
    private static ?WeakMap $factories = null;

    /** @var WeakMap<object, array<string, mixed>> The sections that each child has written itself. */
    private WeakMap $written;

    /** @param array<string, array<array-key, mixed>> $content */
    private function __construct(
        public readonly object $factory,
        private readonly ?object $owner,
        private array $content,
    ) {
        $this->written = new WeakMap();
    }

    public static function watch(object $factory): void
    {
        if (self::$factories === null) {
            self::$factories = new WeakMap();
            Own::on('spawn', self::shareAll(...));
        }
        self::$factories[$factory] = true;
    }

    /** A render that is inside no other is a new page. It takes what has been pushed ahead of it. */
    public static function beginRender(object $factory): void
    {
        $page = Own::$pages[spl_object_id($factory)] ?? null;
        if ($page !== null && $factory->doneRendering()) {
            $page->load(array_keys(self::EMPTY));
            $page->content = self::EMPTY;
            self::leave($factory);
        }
    }

    public static function leave(object $factory): void
    {
        unset(Own::$pages[spl_object_id($factory)]);
    }

    /** @param list<string> $properties */
    public static function read(object $factory, array $properties): void
    {
        $page = Own::$pages[spl_object_id($factory)] ?? null;
        $page?->load($properties);
        // Siblings that extend one layout overwrite the same sections.
        if (Own::$task !== null && isset($page->written[Own::$task]) && $properties === ['sections']) {
            Members::set($factory, 'sections', array_replace($page->content['sections'], $page->written[Own::$task]));
        }
    }

    /** @param list<string> $properties */
    public static function write(Call $call, array $properties): mixed
    {
        $page = Own::$pages[spl_object_id($call->object)] ?? null;
        if ($page === null) {
            return $call->proceed();
        }
        $page->load($properties);
        $sections = $page->content['sections'];
        $result = $call->proceed();
        foreach ($properties as $property) {
            $page->content[$property] = $call->get($property);
        }
        if (Own::$task !== null && Own::$task !== $page->owner && $sections !== $page->content['sections']) {
            $isNew = static fn(mixed $content, int|string $name): bool => $content !== ($sections[$name] ?? null);
            $new = array_filter($page->content['sections'], $isNew, ARRAY_FILTER_USE_BOTH);
            $page->written[Own::$task] = $new + ($page->written[Own::$task] ?? []);
        }
        return $result;
    }

    private static function shareAll(): void
    {
        foreach (self::$factories as $factory => $_) {
            if (!isset(Own::$pages[$id = spl_object_id($factory)])) {
                $content = self::EMPTY;
                foreach ($content as $property => $_) {
                    $content[$property] = Members::get($factory, $property);
                }
                Own::$pages[$id] = new self($factory, Own::$task, $content);
            }
        }
    }

    /** @param list<string> $properties */
    private function load(array $properties): void
    {
        foreach ($properties as $property) {
            Members::set($this->factory, $property, $this->content[$property]);
        }
    }
}
