--TEST--
What a function leaves for the next call belongs to the task, and a child starts with a copy
--EXTENSIONS--
libxml
mbstring
openssl
pcntl
posix
simplexml
sockets
--FILE--
<?php
// PHP 8.6 deprecates some of these calls.
error_reporting(PHP_VERSION_ID < 80_600 ? E_ALL : E_ALL & ~E_DEPRECATED);
require __DIR__ . '/../support/serial.php';

$messages = fn () => array_column(libxml_get_errors(), 'code');
$opensslErrors = function () { for ($all = []; $error = openssl_error_string(); $all[] = $error); return $all; };
$folders = [__DIR__, dirname(__DIR__) . '/support/server'];
// For each: two ways to leave something, and how to read it.
$kinds = [
    'json' => [fn () => json_decode('{'), fn () => json_decode('1'), fn () => [json_last_error(), json_last_error_msg()]],
    'pcre' => [fn () => preg_match('/a/u', "\xff"), fn () => preg_match('/a/', 'a'), preg_last_error(...)],
    'strtok' => [fn () => strtok(str_repeat('a b ', 2), ' '), fn () => strtok('x y z', ' '), fn () => strtok(' ')],
    'date' => [fn () => date_create('no such date'), fn () => date_create('2020-02-31'), date_get_last_errors(...)],
    'posix' => [fn () => posix_access(__DIR__ . '/missing'), fn () => posix_ttyname(9999), posix_get_last_error(...)],
    'pcntl' => [fn () => pcntl_wait($status, WNOHANG), fn () => @pcntl_exec(__DIR__ . '/missing'), pcntl_get_last_error(...)],
    'sockets' => [fn () => @socket_create(AF_UNIX, SOCK_STREAM, 99), socket_clear_error(...), fn () => socket_last_error()],
    'openssl' => [fn () => openssl_pkey_get_public('x'), fn () => openssl_decrypt('x', 'aes-128-ecb', 'k'), $opensslErrors],
    'mb_ereg_search' => [
        fn () => [mb_ereg_search_init('a1 b2', '(\w)\d'), mb_ereg_search()],
        fn () => [mb_ereg_search_init('xx yy', '\w+'), mb_ereg_search()],
        fn () => [mb_ereg_search_getregs(), mb_ereg_search_regs(), mb_ereg_search_getpos()],
    ],
    'libxml, last error' => [
        fn () => @simplexml_load_string('<a>'),
        fn () => @simplexml_load_string('<a/><b/>'),
        fn () => libxml_get_last_error()->message,
    ],
    'libxml, mode and list' => [
        fn () => [libxml_use_internal_errors(true), simplexml_load_string('<a>')],
        fn () => libxml_use_internal_errors(false),
        fn () => [libxml_use_internal_errors(), $messages(), @simplexml_load_string('<'), $messages()],
    ],
    'directory' => [
        fn () => opendir($folders[0]),
        fn () => dir($folders[1]),
        function () { for (@rewinddir(), $count = 0; @readdir() !== false; $count++); return $count; },
    ],
];

$scheduler = new Scheduler();
foreach ($kinds as $kind => [$first, $second, $read]) {
    $alone = fn (Closure $leave) => $scheduler->all([fn () => [$leave(), $read()][1]])[0];
    $beside = fn (Closure $leave) => fn () => [$leave(), pause(2), $read()][2];
    $inChild = function () use ($scheduler, $first, $second, $read) {
        $first();
        $child = $scheduler->spawn($read);
        $second();
        return [$child->await(), $read()];
    };
    $inTimeout = function () use ($scheduler, $first, $read) {
        $scheduler->timeout(60, $first);
        return $read();
    };
    $expected = [$alone($first), $alone($second)];
    show($kind, [
        'differ' => $expected[0] !== $expected[1],
        'own' => $scheduler->all([$beside($first), $beside($second)]) === $expected,
        'child' => $scheduler->all([$inChild])[0][0] === $expected[0],
        'timeout' => $inTimeout() === $expected[0],
    ]);
    libxml_clear_errors();
}
?>
--EXPECT--
json: {differ: true, own: true, child: true, timeout: true}
pcre: {differ: true, own: true, child: true, timeout: true}
strtok: {differ: true, own: true, child: true, timeout: true}
date: {differ: true, own: true, child: true, timeout: true}
posix: {differ: true, own: true, child: true, timeout: true}
pcntl: {differ: true, own: true, child: true, timeout: true}
sockets: {differ: true, own: true, child: true, timeout: true}
openssl: {differ: true, own: true, child: true, timeout: true}
mb_ereg_search: {differ: true, own: true, child: true, timeout: true}
libxml, last error: {differ: true, own: true, child: true, timeout: true}
libxml, mode and list: {differ: true, own: true, child: true, timeout: true}
directory: {differ: true, own: true, child: true, timeout: true}
