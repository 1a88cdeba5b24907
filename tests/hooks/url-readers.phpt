--TEST--
Functions that take a file name park on a URL too
--EXTENSIONS--
dom
openssl
simplexml
sockets
xmlreader
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$server = new LoopbackServer();
$gif = "GIF89a\x02\x00\x03\x00\x00\x00\x00;";
$readers = [
    'md5_file' => ['text', fn (string $url) => md5_file($url) === md5('text')],
    'sha1_file' => ['text', fn (string $url) => sha1_file($url) === sha1('text')],
    'hash_file' => ['text', fn (string $url) => hash_file('md5', $url) === md5('text')],
    'hash_hmac_file' => ['text', fn (string $url) => hash_hmac_file('md5', $url, 'key') === hash_hmac('md5', 'text', 'key')],
    'hash_update_file' => ['text', fn (string $url) => hash_update_file(hash_init('md5'), $url)],
    'get_meta_tags' => ['<meta name="a" content="b"></head>', fn (string $url) => get_meta_tags($url) === ['a' => 'b']],
    'getimagesize' => [$gif, fn (string $url) => getimagesize($url)[1] === 3],
    'fpassthru' => ['', fn (string $url) => fpassthru(fopen($url, 'r')) === 0],
    'simplexml_load_file' => ['<a>b</a>', fn (string $url) => (string) simplexml_load_file($url) === 'b'],
    'DOMDocument::load' => ['<a>b</a>', fn (string $url) => (new DOMDocument())->load($url)],
    'DOMDocument::loadHTMLFile' => ['<p>b</p>', fn (string $url) => (new DOMDocument())->loadHTMLFile($url)],
    'XMLReader::open' => ['<a>b</a>', fn (string $url) => XMLReader::open($url)->read()],
];
$scheduler = new Scheduler();
foreach ($readers as $name => [$body, $read]) {
    $url = $server->url('/barrier/' . uniqueName() . '/2/' . rawurlencode($body));
    show($name, $scheduler->all([fn () => $read($url), fn () => $read($url)], PATIENCE));
}
?>
--EXPECT--
md5_file: [true, true]
sha1_file: [true, true]
hash_file: [true, true]
hash_hmac_file: [true, true]
hash_update_file: [true, true]
get_meta_tags: [true, true]
getimagesize: [true, true]
fpassthru: [true, true]
simplexml_load_file: [true, true]
DOMDocument::load: [true, true]
DOMDocument::loadHTMLFile: [true, true]
XMLReader::open: [true, true]
