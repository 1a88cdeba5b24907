<?php

declare(strict_types=1);

namespace Scheduler\Rules\Engine;

use Closure;
use Scheduler\Internal\Seam;
use Scheduler\Rules\Call;
use Scheduler\Rules\Mismatch;
use SensitiveParameter;

/** One link in the chain that a seam runs in place of its method. */
final class Advice
{
    /** @var array<string, self> The innermost link of each seam. */
    private static array $last = [];
    private ?self $next = null;

    /** @param Closure(Call): mixed $advice */
    private function __construct(
        private readonly Engine $engine,
        private readonly Closure $advice,
    ) {}

    /** @param Closure(Call): mixed $advice */
    public static function add(Engine $engine, string $key, Closure $advice): void
    {
        $link = new self($engine, $advice);
        if (isset(self::$last[$key])) {
            self::$last[$key]->next = $link;
        } else {
            Seam::$advice[$key] = $link->run(...);
        }
        self::$last[$key] = $link;
    }

    /** @param array{Closure, array<array-key, mixed>, ?object, string} $frame What {@see Seam::call()} gives. */
    public function run(#[SensitiveParameter] array $frame): mixed
    {
        $call = new Call($frame[0], $frame[1], $frame[2], $frame[3], $this->next);
        try {
            return ($this->advice)($call);
        } catch (Mismatch $mismatch) {
            $this->engine->giveUp($mismatch);
            return $call->finish();
        }
    }
}
