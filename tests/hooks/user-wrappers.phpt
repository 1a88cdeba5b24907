--TEST--
Stream wrappers and filters written in PHP may wait
--EXTENSIONS--
openssl
sockets
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$server = new LoopbackServer();
$scheduler = new Scheduler();

/** Reads a path of the test server. */
final class RemoteWrapper
{
    public static LoopbackServer $server;
    public $context;
    private $stream;

    public function stream_open(string $url): bool
    {
        $this->stream = self::$server->connect();

        return fwrite($this->stream, substr($url, strlen('remote://')) . "\n") > 0;
    }

    public function stream_read(): string|false
    {
        return fgets($this->stream);
    }

    public function stream_eof(): bool
    {
        return true;
    }
}

final class SlowFilter extends php_user_filter
{
    public function filter($in, $out, &$consumed, bool $closing): int
    {
        while ($bucket = stream_bucket_make_writeable($in)) {
            usleep(1000);
            $consumed += $bucket->datalen;
            stream_bucket_append($out, $bucket);
        }

        return PSFS_PASS_ON;
    }
}

RemoteWrapper::$server = $server;
stream_wrapper_register('remote', RemoteWrapper::class);
stream_filter_register('slow', SlowFilter::class);

$read = fn (string $token) => fn () => fgets(fopen("remote:///barrier/wrapper/2/{$token}", 'r'));
show('wrapper', $scheduler->all([$read('a'), $read('b')], PATIENCE));

$filtered = fn (string $token) => fn () => file_get_contents('php://filter/read=slow/resource=' . $server->url("/barrier/filter/2/{$token}"));
show('filter', $scheduler->all([$filtered('a'), $filtered('b')], PATIENCE));

section('closing a stream while another task waits in its wrapper');
$latch = new ServerLatch($server);
$stream = fopen('remote://' . $latch->path('x'), 'r');
$reader = $scheduler->spawn(fn () => fgets($stream));
runUntilHeld($scheduler, $latch, $reader);
$closer = $scheduler->spawn(fn () => @fclose($stream));
letTasksPark($scheduler);
$latch->open();
show('the reader ends', in_array(resultOf($reader), ['"x\n"', 'throws ClosedException'], true));
$closer->await(PATIENCE);

section('removing a filter while another task reads through it');
[$stream, $peer] = blockingPair();
$filter = stream_filter_append($stream, 'string.toupper', STREAM_FILTER_READ);
$results = $scheduler->all([
    fn () => strtolower(fgets($stream)),
    fn () => stream_filter_remove($filter),
    fn () => fwrite($peer, "text\n") && fclose($peer),
], PATIENCE);
show('results', $results);
?>
--EXPECT--
wrapper: ["a\n", "b\n"]
filter: ["a", "b"]
-- closing a stream while another task waits in its wrapper
the reader ends: true
-- removing a filter while another task reads through it
results: ["text\n", true, true]
