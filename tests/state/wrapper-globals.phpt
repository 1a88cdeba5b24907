--TEST--
What PHP notes while it opens a user's stream wrapper belongs to the task
--FILE--
<?php
require __DIR__ . '/../support/serial.php';

class Remote
{
    public $context;
    private $text = '<?php return 7;';
    public function stream_open($url) { pause(strlen(basename($url))); return !str_contains($url, 'bad'); }
    public function stream_read() { [$text, $this->text] = [$this->text, '']; return $text; }
    public function stream_eof() { return $this->text === ''; }
    public function stream_stat() { return []; }
    public function stream_set_option() { return false; }
}
stream_wrapper_register('remote', Remote::class);
stream_wrapper_register('web', Remote::class, STREAM_IS_URL);
$read = fn (string $url) => fn () => @file_get_contents($url) ?: error_get_last()['message'];

compareWithSerial('one URL', fn () => array_fill(0, 3, $read('remote://x/a')));
compareWithSerial('failures', fn () => [$read('remote://bad/aa'), $read('remote://x/a'), $read('remote://bad/a')]);
compareWithSerial('a URL beside an include', fn () => [fn () => include 'remote://x/aa', $read('web://x/a')]);
compareWithSerial('an include that ends first', fn () => [fn () => include 'remote://x/a', $read('remote://x/aaa')]);
show('afterwards', $read('web://x/a')());
?>
--EXPECT--
one URL: as serial
failures: as serial
a URL beside an include: as serial
an include that ends first: as serial
afterwards: "<?php return 7;"
