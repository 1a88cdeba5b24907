<?php
require_once __DIR__ . '/../support/serial.php';

/** @return array<string, array{Closure, Closure, Closure, list<mixed>}> Getter, setter, effect and three values. */
function settings(): array
{
    $ini = fn (string $name, Closure $effect, array $values) => [fn () => ini_get($name), fn ($value) => ini_set($name, $value), $effect, $values];
    // musl takes any name for a locale, and calls C.UTF-8 just C in most categories.
    $time = setlocale(LC_TIME, 0);
    [$missing, $other] = setlocale(LC_TIME, 'xx_XX') === false ? [['xx_XX'], 'C.UTF-8'] : [[], 'xx_XX'];
    setlocale(LC_TIME, $time);
    $settings = [
        'time zone' => [date_default_timezone_get(...), date_default_timezone_set(...), fn () => date('H:i', 0), ['Asia/Tokyo', 'America/New_York', 'UTC']],
        'locale' => [fn () => setlocale(LC_ALL, '0'), fn ($name) => setlocale(LC_ALL, $name), fn () => [nl_langinfo(CODESET), escapeshellarg("\u{e9}")], ['C.UTF-8', 'C', 'C.UTF-8']],
        'one category' => [fn () => setlocale(LC_TIME, 0), fn ($name) => setlocale(LC_TIME, [...$missing, $name]), fn () => setlocale(LC_TIME, 0), [$other, 'C', $other]],
        'directory' => [getcwd(...), chdir(...), fn () => [realpath('.'), is_file('settings.inc')], [__DIR__, '/', dirname(__DIR__)]],
        'umask' => [umask(...), umask(...), umask(...), [0o077, 0o002, 0o027]],
        'precision' => $ini('precision', fn () => (string) M_PI, ['3', '5', '7']),
        'an ini value that starts as null' => $ini('user_agent', fn () => ini_get('user_agent'), ['a', 'b', 'c']),
        'include path' => [get_include_path(...), set_include_path(...), fn () => stream_resolve_include_path('core.php'), [__DIR__ . '/../support', '/', '/usr']],
        'collector' => [gc_enabled(...), fn ($on) => $on ? gc_enable() : gc_disable(), gc_enabled(...), [false, true, false]],
    ];
    if (extension_loaded('mbstring')) {
        $accessor = fn (string $function, Closure $effect, array $values) => [$function(...), $function(...), $effect, $values];
        $settings += [
            'default_charset' => $ini('default_charset', fn () => [mb_strlen("\u{e9}"), htmlentities("\xe9")], ['ISO-8859-1', 'UTF-8', 'Windows-1252']),
            'mb encoding' => $accessor('mb_internal_encoding', fn () => mb_strlen("\u{e9}\u{e9}\u{e9}\u{e9}"), ['8bit', 'UTF-16', 'UTF-32']),
            'mb detection' => $accessor('mb_detect_order', fn () => mb_detect_encoding('a'), [['UTF-8'], ['ASCII', 'UTF-8'], ['SJIS']]),
            'mb substitute' => $accessor('mb_substitute_character', fn () => mb_convert_encoding("\u{e9}", 'ASCII', 'UTF-8'), ['none', 0x21, 'long']),
            'mb language' => $accessor('mb_language', mb_language(...), ['Japanese', 'uni', 'German']),
        ];
    }
    if (extension_loaded('intl')) {
        $settings['intl'] = [Locale::getDefault(...), Locale::setDefault(...), fn () => (new NumberFormatter('', NumberFormatter::DECIMAL))->format(1234.5), ['de_DE', 'en_US', 'fr_FR']];
    }
    if (extension_loaded('bcmath')) {
        $settings['bcmath'] = [bcscale(...), bcscale(...), fn () => bcdiv('1', '3'), [2, 4, 6]];
    }
    return $settings;
}

function zone(): string
{
    return date_default_timezone_get();
}
