<?php

declare(strict_types=1);

use PHPUnit\Framework\TestCase;
use Scheduler\Toolkit\Seeds;

require __DIR__ . '/toolkit.inc';

/** Three of these fail on purpose. */
final class SeedsExample extends TestCase
{
    private static string $user = '';

    public function testOrder(): void
    {
        Seeds::check(function (): void {
            $this->assertSame('first', Scheduler::current()->any([static fn() => 'first', static fn() => 'second']));
        });
    }

    public function testUnobserved(): void
    {
        Seeds::check(fn() => (bool) Scheduler::current()->spawn(fn() => $this->fail('in a task')));
    }

    public function testRace(): void
    {
        $job = static fn(string $name): Closure => static function () use ($name): string {
            self::$user = $name;
            sleep(1);
            return self::$user;
        };
        Seeds::check(static fn() => Scheduler::current()->all([$job('a'), $job('b')]));
    }

    public function testRight(): void
    {
        Seeds::check(fn() => $this->assertSame([0], Scheduler::current()->all([static fn() => sleep(60)])));
    }

    public function testSkipped(): void
    {
        Seeds::check($this->markTestSkipped(...));
    }
}
