<?php

declare(strict_types=1);

namespace Scheduler;

use Iterator;
use IteratorAggregate;

/**
 * What {@see \Scheduler::map()} returns: keys and results in order of completion. It can be traversed once.
 *
 * @template-covariant TKey
 * @template-covariant T
 * @implements IteratorAggregate<TKey, T>
 */
final class Results implements IteratorAggregate
{
    private function __construct() {}

    /** @return Iterator<TKey, T> */
    public function getIterator(): Iterator {}
}
