<?php

// Usage: php weaken-imports.php LIBRARY NAME...
//
// Makes those imports optional, so that any PHP can load the library far enough to be told that it is the wrong one.
// Each gets the size 1, by which the extension knows at start-up that it must not go on without it.

declare(strict_types=1);

const DYNAMIC_SYMBOLS = 11;

const WEAK = 0x20;

$path = $argv[1];
$names = array_slice($argv, 2);
$image = (string) file_get_contents($path);
$number = static fn(string $format, int $offset): int => (int) (unpack($format, $image, $offset)[1] ?? 0);
$section = static fn(int $index): int => $number('P', 40) + (64 * $index);

for ($index = 0; $index < $number('v', 60); $index++) {
    $header = $section($index);
    if ($number('V', $header + 4) !== DYNAMIC_SYMBOLS) {
        continue;
    }
    $strings = $number('P', $section($number('V', $header + 40)) + 24);
    $start = $number('P', $header + 24);
    for ($symbol = $start; $symbol < ($start + $number('P', $header + 32)); $symbol += 24) {
        $name = $strings + $number('V', $symbol);
        if (in_array(substr($image, $name, strcspn($image, "\0", $name)), $names, strict: true)) {
            $image[$symbol + 4] = chr(WEAK | ($number('C', $symbol + 4) & 0xf));
            $image[$symbol + 16] = chr(1);
        }
    }
}
exit(file_put_contents($path, $image) === false ? 1 : 0);
