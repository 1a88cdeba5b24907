--TEST--
Other extensions' functions park on a URL, or block and still obey their deadline
--EXTENSIONS--
dom
exif
fileinfo
openssl
simplexml
sockets
--INI--
allow_url_include=1
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$server = new LoopbackServer();
$scheduler = new Scheduler();
$gif = "GIF89a\x02\x00\x03\x00\x00\x00\x00;";
// fileinfo opens a URL, but may then give up on it.
$type = @mime_content_type($server->url('/echo/' . rawurlencode($gif)));
$parking = [
    'exif_imagetype' => [$gif, fn (string $url) => exif_imagetype($url) === IMAGETYPE_GIF],
    'exif_read_data' => ["\xff\xd8\xff\xda\x00\x02", fn (string $url) => exif_read_data($url)['MimeType'] === 'image/jpeg'],
    'mime_content_type' => [$gif, fn (string $url) => @mime_content_type($url) === $type],
    'finfo::file' => [$gif, fn (string $url) => @(new finfo(FILEINFO_MIME_TYPE))->file($url) === $type],
    'SimpleXMLElement' => ['<a>b</a>', fn (string $url) => (string) new SimpleXMLElement($url, dataIsURL: true) === 'b'],
    'error_log' => ['', fn (string $url) => error_log('line', 3, $url)],
];
foreach ($parking as $name => [$body, $call]) {
    $url = $server->ftpUrl('/barrier/' . uniqueName() . '/2/' . rawurlencode($body));
    $url = $name === 'error_log' ? $url : $server->url(parse_url($url, PHP_URL_PATH));
    show($name, $scheduler->all([fn () => $call($url), fn () => $call($url)], PATIENCE));
}

$finfo = new finfo(FILEINFO_MIME_TYPE);
show('one finfo, whose flags a call changes', $scheduler->all([
    fn () => @$finfo->file($server->url('/delay/20/text'), FILEINFO_MIME_ENCODING),
    fn () => $finfo->buffer($gif),
], PATIENCE)[1]);

section('calls that cannot park');
$document = function (string $xml) {
    $document = new DOMDocument();
    $document->loadXML($xml);

    return $document;
};
$schema = "<schema xmlns='http://www.w3.org/2001/XMLSchema'><element name='a'/></schema>";
$blocking = [
    'include' => ['<?php return 1 + 2;', fn (string $url) => include $url],
    'require_once' => ['<?php return 4;', fn (string $url) => require_once $url],
    'parse_ini_file' => ["[s]\na=b", fn (string $url) => parse_ini_file($url, true)],
    'php_strip_whitespace' => ['<?php f(  );', fn (string $url) => php_strip_whitespace($url)],
    'schemaValidate' => [$schema, fn (string $url) => $document('<a/>')->schemaValidate($url)],
    'xinclude' => ['text', fn (string $url) => $document("<a><include xmlns='http://www.w3.org/2001/XInclude' href='{$url}' parse='text'/></a>")->xinclude()],
];
foreach ($blocking as $name => [$body, $call]) {
    $late = fn (string $route) => outcome(fn () => $scheduler->timeout(0.05, fn () => $call($server->url((new ServerLatch($server))->path(rawurlencode($body), $route)))));
    $quick = fn (int $delay) => fn () => $call($server->url("/delay/{$delay}/" . rawurlencode($body)));
    show($name, [inTask($quick(1)), parks($quick(20)), $late('stall'), $late('stall-midway')]);
}
show('DOMDocument::save', outcome(fn () => $scheduler->timeout(0.05, fn () => $document('<a/>')->save($server->ftpUrl((new ServerLatch($server))->path('late'))))));
?>
--EXPECTF--
%ADirective 'allow_url_include' is deprecated%s
exif_imagetype: [true, true]
exif_read_data: [true, true]
mime_content_type: [true, true]
finfo::file: [true, true]
SimpleXMLElement: [true, true]
error_log: [true, true]
one finfo, whose flags a call changes: "image/gif"
-- calls that cannot park
include: [3, false, "throws TimeoutException", "throws TimeoutException"]
require_once: [4, false, "throws TimeoutException", "throws TimeoutException"]
parse_ini_file: [{s: {a: "b"}}, false, "throws TimeoutException", "throws TimeoutException"]
php_strip_whitespace: ["<?php f( );", false, "throws TimeoutException", "throws TimeoutException"]
schemaValidate: [true, false, "throws TimeoutException", "throws TimeoutException"]
xinclude: [1, false, "throws TimeoutException", "throws TimeoutException"]
DOMDocument::save: "throws TimeoutException"
