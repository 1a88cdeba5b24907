--TEST--
A call goes on with the options that its context had when it began
--EXTENSIONS--
openssl
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$server = new LoopbackServer();
$scheduler = new Scheduler();
$each = fn (Closure $job) => $scheduler->all(array_map(fn (string $name) => fn () => $job($name), ['a', 'b', 'c']), PATIENCE);
// The lookup of the name parks before the request is put together.
$url = str_replace('127.0.0.1', 'localhost', $server->url('/echo/-'));
$post = ['http' => ['method' => 'POST', 'header' => 'Content-Type: text/plain']];

$readers = [
    'file_get_contents' => fn ($context) => file_get_contents($url, false, $context),
    'fopen' => fn ($context) => stream_get_contents(fopen($url, 'r', false, $context)),
    'SplFileObject' => fn ($context) => (new SplFileObject($url, 'r', false, $context))->fgets(),
];
foreach ($readers as $label => $read) {
    $context = stream_context_create($post);
    show($label, $each(fn (string $name) => stream_context_set_option($context, 'http', 'content', $name) ? $read($context) : null));
}
show('afterwards', stream_context_get_options($context)['http']['content']);
show('the default context', $each(function (string $name) use ($url, $post) {
    stream_context_set_default(['http' => ['content' => $name] + $post['http']]);

    return file_get_contents($url);
}));

section('each call has its own notifier');
$connected = [];
$each(function (string $name) use ($context, $url, &$connected) {
    stream_context_set_params($context, ['notification' => function (int $code) use ($name, &$connected) {
        $code === STREAM_NOTIFY_CONNECT && ($connected[] = $name);
    }]);
    file_get_contents($url, false, $context);
});
sort($connected);
show('connected', $connected);

section('another task cannot switch off the check of a certificate');
$context = stream_context_create(['ssl' => ['cafile' => $server->certificate, 'capture_peer_cert' => true]]);
$connect = fn (bool $verifies) => function () use ($server, $context, $verifies) {
    stream_context_set_option($context, 'ssl', 'peer_name', 'wrong.invalid');
    stream_context_set_option($context, 'ssl', 'verify_peer_name', $verifies);

    return is_resource(@stream_socket_client($server->address('tls'), context: $context));
};
show('connected', $scheduler->all([$connect(true), $connect(false)], PATIENCE));
show('what the calls set is kept', stream_context_get_options($context)['ssl']['peer_certificate']);

section("a user's wrapper that waits");
final class Late
{
    public $context;
    private string $text;

    public function stream_open(): bool
    {
        usleep(1000);
        $this->text = stream_context_get_options($this->context)['late']['text'];

        return true;
    }

    public function stream_read(): string
    {
        return $this->text;
    }

    public function stream_eof(): bool
    {
        return true;
    }
}
stream_wrapper_register('late', Late::class);
show('texts', $each(function (string $name) use ($context) {
    stream_context_set_option($context, 'late', 'text', $name);

    return fread(fopen('late://', 'r', false, $context), 1);
}));
?>
--EXPECT--
file_get_contents: ["-a", "-b", "-c"]
fopen: ["-a", "-b", "-c"]
SplFileObject: ["-a", "-b", "-c"]
afterwards: "c"
the default context: ["-a", "-b", "-c"]
-- each call has its own notifier
connected: ["a", "b", "c"]
-- another task cannot switch off the check of a certificate
connected: [false, true]
what the calls set is kept: OpenSSLCertificate
-- a user's wrapper that waits
texts: ["a", "b", "c"]
