--TEST--
Nothing is freed or replaced under a transfer whose callback is waiting
--EXTENSIONS--
curl
openssl
sockets
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

use Scheduler\Deferred;

$server = new LoopbackServer();
$scheduler = new Scheduler();

/** All that a transfer uses. Only its handles hold the rest. */
final class Transfer
{
    public ?CurlHandle $easy;
    public ?CurlMultiHandle $multi = null;
    public ?CurlShareHandle $share;
    public ?CURLFile $upload;
    public mixed $file;
    public mixed $log;
}

final class Listener
{
    private string $seen = '';

    public function __construct(private ?Closure $pause) {}

    public function header(CurlHandle $handle, string $line): int
    {
        if ($this->pause !== null) {
            ($this->pause)();
            $this->pause = null;
        }
        $this->seen .= $line;

        return strlen($line);
    }
}

$changes = [
    'callback' => fn (Transfer $it) => curl_setopt($it->easy, CURLOPT_HEADERFUNCTION, fn ($handle, $line) => strlen($line)),
    'headers and body' => fn (Transfer $it) => curl_setopt_array($it->easy, [CURLOPT_HTTPHEADER => [], CURLOPT_POSTFIELDS => ['a' => 'b']]),
    'file' => fn (Transfer $it) => curl_setopt($it->easy, CURLOPT_FILE, tmpfile()),
    'fclose' => fn (Transfer $it) => fclose($it->file),
    'fclose of the log' => fn (Transfer $it) => fclose($it->log),
    'share' => fn (Transfer $it) => [curl_share_setopt($it->share, CURLSHOPT_UNSHARE, CURL_LOCK_DATA_CONNECT), $it->share = null],
    'CURLFile' => fn (Transfer $it) => [$it->upload->name = 'other', $it->upload = null],
    'curl_reset' => fn (Transfer $it) => curl_reset($it->easy),
    'curl_pause' => fn (Transfer $it) => curl_pause($it->easy, CURLPAUSE_CONT),
    'clone' => fn (Transfer $it) => clone $it->easy,
    'curl_multi_remove_handle' => fn (Transfer $it) => curl_multi_remove_handle($it->multi, $it->easy),
    'curl_multi_close' => fn (Transfer $it) => curl_multi_close($it->multi),
    'last references' => fn (Transfer $it) => [$it->easy = $it->multi = $it->share = $it->upload = $it->file = $it->log = null, gc_collect_cycles()],
];
$runs = [
    'curl_exec' => fn (Transfer $it) => curl_exec($it->easy),
    'curl_multi_exec' => function (Transfer $it) {
        curl_multi_add_handle($it->multi, $it->easy);
        runMulti($it->multi);
    },
];
foreach ($runs as $function => $run) {
    $waited = [];
    foreach ($changes as $name => $change) {
        [$entered, $release, $it] = [new Deferred(), new Deferred(), new Transfer()];
        curl_share_setopt($it->share = curl_share_init(), CURLSHOPT_SHARE, CURL_LOCK_DATA_CONNECT);
        $it->multi = curl_multi_init();
        $it->easy = curlHandle($server->url('/echo/reply'), [
            CURLOPT_HTTPHEADER => ['X-Long: ' . str_repeat('x', 100), 'Expect:'],
            CURLOPT_POSTFIELDS => ['file' => $it->upload = new CURLFile(__FILE__)],
            CURLOPT_SHARE => $it->share,
            CURLOPT_FILE => $it->file = tmpfile(),
            CURLOPT_STDERR => $it->log = tmpfile(),
            CURLOPT_VERBOSE => true,
            CURLOPT_HEADERFUNCTION => [new Listener(fn () => [$entered->resolve(), $release->await()]), 'header'],
        ]);
        $parked = $scheduler->spawn(fn () => @$run($it));
        $entered->await(PATIENCE);
        $changer = $scheduler->spawn(fn () => @$change($it));
        letTasksPark($scheduler);
        if (!$changer->isDone()) {
            $waited[] = $name;
        }
        $release->resolve();
        // A transfer that lost its file writes to the output.
        ob_start();
        $results = [resultOf($parked), resultOf($changer)];
        ob_end_clean();
        if (preg_grep('/^throws (?!ClosedException)/', $results)) {
            show("{$function}, {$name}", $results);
        }
    }
    echo "wait for {$function}: ", implode(', ', $waited), "\n";
}
?>
--EXPECT--
wait for curl_exec: callback, headers and body, file, fclose, fclose of the log, curl_reset, curl_pause, curl_multi_remove_handle
wait for curl_multi_exec: callback, headers and body, file, fclose, fclose of the log, curl_reset, curl_pause, curl_multi_remove_handle, curl_multi_close
