--TEST--
Tasks that wait inside Collator::sort() keep their own collator, and intl's last error is their own
--EXTENSIONS--
intl
--FILE--
<?php
require __DIR__ . '/../support/serial.php';

$sort = fn (string $locale) => function () use ($locale) {
    $labels = array_map(fn ($text) => new SlowLabel($text), ['z', 'ä', '10', 'a', '9']);
    (new Collator($locale))->sort($labels, Collator::SORT_STRING);
    return array_column($labels, 'text');
};
$numbers = function () { $list = ['10', '9']; (new Collator('de'))->sort($list, Collator::SORT_NUMERIC); return $list; };
compareWithSerial('sort', fn () => [$sort('sv'), $sort('de'), $numbers]);

$read = fn () => [pause(), intl_get_error_code(), intl_get_error_message()];
$fail = fn () => [grapheme_strlen("\xff"), ...$read(), ...(new Scheduler())->all([$read])];
compareWithSerial('last error', fn () => [$fail, fn () => [normalizer_normalize('a'), ...$read()]]);
?>
--EXPECT--
sort: as serial
last error: as serial
