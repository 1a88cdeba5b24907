--TEST--
Tasks that wait inside Collator::sort() keep their own collator, and intl's last error is their own
--EXTENSIONS--
intl
--FILE--
<?php
require __DIR__ . '/../support/serial.php';

$sort = fn (string $locale, int $flags) => function () use ($locale, $flags) {
    $labels = array_map(fn ($text) => new SlowLabel($text), ['z', 'ä', '10', 'a', '9']);
    (new Collator($locale))->sort($labels, $flags);
    return array_column($labels, 'text');
};
compareWithSerial('sort', fn () => [$sort('sv', Collator::SORT_STRING), $sort('de', Collator::SORT_REGULAR), $sort('de', Collator::SORT_STRING)]);

$read = fn () => [pause(), intl_get_error_code(), intl_get_error_message()];
$fail = fn () => [grapheme_strlen("\xff"), ...$read(), ...(new Scheduler())->all([$read])];
compareWithSerial('last error', fn () => [$fail, fn () => [normalizer_normalize('a'), ...$read()]]);
?>
--EXPECT--
sort: as serial
last error: as serial
