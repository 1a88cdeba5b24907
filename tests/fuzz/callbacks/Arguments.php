<?php

declare(strict_types=1);

use Random\Engine\Mt19937;
use Random\Randomizer;

/** Seeded arguments that suit a parameter's type, and wait wherever they can. */
final class Arguments
{
    /** None names a file, a host, or a function or class of PHP's. */
    private const TEXTS = [
        'a',
        'b',
        'ä',
        '10',
        '9',
        'a b',
        '%s %s',
        '/(a)|b/',
        '[ab]',
        '{"a":',
        'de',
        'Waiting',
        'text',
        'O:7:"Waiting":2:{i:0;s:1:"a";i:1;a:0:{}}',
    ];

    private Randomizer $random;

    /** @var list<mixed> Values that the calls have in common. */
    private array $shared = [];

    public function __construct(int $seed)
    {
        $this->random = new Randomizer(new Mt19937($seed));
        $this->shared = [$this->waiting(2), $this->list(2)];
    }

    /** @return list<mixed> */
    public function for(?ReflectionFunctionAbstract $function, int $depth = 2): array
    {
        $arguments = [];
        foreach ($function?->getParameters() ?? [] as $parameter) {
            if ($parameter->isOptional() && !$parameter->isVariadic() && $this->random->getInt(0, 3) === 0) {
                break;
            }
            $arguments[] = $this->ofType($parameter->getType(), $parameter->name, $depth);
            if ($parameter->isVariadic()) {
                $arguments[] = $this->ofType(null, $this->pick(['callback', 'flags', 'array']), $depth);
            }
        }

        return $arguments;
    }

    public function instance(string $class, int $depth = 2): object
    {
        $reflection = new ReflectionClass($class);

        return $reflection->newInstanceArgs($this->for($reflection->getConstructor(), $depth));
    }

    private function ofType(?ReflectionType $type, string $name, int $depth): mixed
    {
        $type = $type instanceof ReflectionUnionType ? $this->pick($type->getTypes()) : $type;
        $guess = [
            'callback' => 'callable',
            'flags' => 'int',
            'array' => 'array',
            'rest' => $this->pick(['int', 'array']),
        ];
        $kind = $type instanceof ReflectionNamedType ? $type->getName() : 'mixed';
        $kind = $kind === 'mixed' ? $guess[$name] ?? $this->pick(['array', 'object', 'string']) : $kind;

        return match ($kind) {
            'int', 'float' => $this->pick([0, 1, 2, 2, 3]),
            'bool' => $this->pick([true, false]),
            'string' => $this->pick([$this->waiting(0), $this->pick(self::TEXTS)]),
            'array', 'iterable' => $this->pick([$this->shared[1], $this->list($depth)]),
            'object', 'Traversable' => $this->pick([$this->shared[0], $this->waiting($depth)]),
            'Iterator' => $this->waiting(1)->getIterator(),
            'RecursiveIterator' => new RecursiveArrayIterator($this->list(1)),
            'callable', 'Closure' => $this->callback(),
            default => $depth > 0 && Subjects::mayCreate($kind) ? $this->instance($kind, $depth - 1) : null,
        };
    }

    private function callback(): Closure
    {
        $salt = $this->random->getInt(0, 99);

        return static fn(mixed ...$arguments): int => Waiting::before((crc32($salt . describe($arguments)) % 3) - 1);
    }

    private function waiting(int $depth): Waiting
    {
        return new Waiting($this->pick(self::TEXTS), $depth > 0 ? $this->list($depth - 1) : []);
    }

    private function list(int $depth): array
    {
        $isFlat = $depth <= 0 || $this->pick([true, false]);
        $item = fn(): mixed => match ($this->random->getInt(0, $isFlat ? 2 : 5)) {
            0 => $this->pick(self::TEXTS),
            1, 2 => $this->waiting($depth - 1),
            3 => $this->list($depth - 1),
            4 => (object) ['a' => $this->list($depth - 1)],
            5 => $this->shared === [] ? 1 : $this->pick($this->shared),
        };

        return array_map($item, $this->pick([[0, 0, 0], ['a' => 0, 'b' => 0, 'c' => 0]]));
    }

    private function pick(array $choices): mixed
    {
        return $choices[$this->random->getInt(0, count($choices) - 1)];
    }
}
