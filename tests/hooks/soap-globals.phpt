--TEST--
A parked SoapClient leaves PHP's and libxml's globals, and the schemas in use, as other tasks expect them
--EXTENSIONS--
openssl
simplexml
soap
sockets
--INI--
allow_url_fopen=0
soap.wsdl_cache_enabled=1
soap.wsdl_cache=2
soap.wsdl_cache_limit=1
--FILE--
<?php
require __DIR__ . '/support/soap.php';

$server = new LoopbackServer();
$scheduler = new Scheduler();
$park = function (ServerLatch $latch, Closure $call) use ($scheduler) {
    runUntilHeld($scheduler, $latch, $task = $scheduler->spawn($call));

    return $task;
};

/** Shows the stream context that libxml opens files with. */
final class Probe
{
    public static array $options;
    public $context;

    public function url_stat(): array
    {
        return [];
    }

    public function stream_open(): bool
    {
        self::$options = stream_context_get_options($this->context);

        return false;
    }
}
stream_wrapper_register('probe', Probe::class);
$look = function () use ($server) {
    Probe::$options = ['not opened'];
    @simplexml_load_file('probe://');

    return [
        'libxml' => Probe::$options,
        'URLs' => @file_get_contents($server->url('/echo/allowed')),
        'handler' => use_soap_error_handler(false),
    ];
};

foreach (['stall', 'stall-midway'] as $route) {
    section("while a WSDL loads: {$route}");
    libxml_set_streams_context(stream_context_create(['set' => ['when' => 'before']]));
    $latch = new ServerLatch($server);
    $options = ['login' => 'secret', 'cache_wsdl' => WSDL_CACHE_NONE];
    $task = $park($latch, fn () => operationOf(new SoapClient($server->url($latch->path(wsdl('get'), $route)), $options)));
    show('others see', inTask($look));
    libxml_set_streams_context(stream_context_create(['set' => ['when' => 'meanwhile']]));
    $latch->open();
    show('afterwards', [resultOf($task), $look()]);
}

section('a call that is cut while it connects');
$silent = stream_socket_server('tcp://127.0.0.1:0');
$task = $scheduler->spawn(fn () => [
    outcome(fn () => soapGet(new SoapClient(null, soapOptions($server)), 'https://127.0.0.1:' . portOf($silent))),
    error_reporting() === E_ALL,
]);
$scheduler->waitReadable($silent);
show('others see', inTask($look));
$task->cancel();
show('it ends, and reports errors', $task->await(PATIENCE));

section('the memory cache replaces a schema that is in use');
$latch = new ServerLatch($server);
$url = $server->url('/barrier/twice/3/' . wsdl('get'));
$tasks = array_map(
    fn (string $token) => $scheduler->spawn(function () use ($url, $server, $latch, $token) {
        // With room for one entry, PHP would keep the first.
        ini_set('soap.wsdl_cache_limit', '0');

        return soapGet(new SoapClient($url), $server->url($latch->path(soapReply($token))));
    }),
    ['a', 'b', 'c'],
);
runUntilHeld($scheduler, $latch, ...$tasks);
time_sleep_until(time() + 1.05);
show('and evicts it', inTask(fn () => operationOf(new SoapClient($server->url('/echo/' . wsdl('other'))))));
$latch->open();
show('results', array_map(resultOf(...), $tasks));

section('a WSDL that fails to load is no crash');
attempt('load', fn () => inTask(fn () => new SoapClient($server->url('/status/404'))));
$cycle = new stdClass();
$cycle->self = $cycle;
$weak = WeakReference::create($cycle);
unset($cycle);
gc_collect_cycles();
show('the collector runs', $weak->get() === null);
(new Scheduler(background: true))->spawn(function () {
    try {
        sleep(600);
    } finally {
        echo "finally runs\n";
    }
});
letTasksPark($scheduler);
?>
--EXPECT--
-- while a WSDL loads: stall
others see: {libxml: {set: {when: "before"}}, URLs: false, handler: false}
afterwards: ["\"get\"", {libxml: {set: {when: "meanwhile"}}, URLs: false, handler: false}]
-- while a WSDL loads: stall-midway
others see: {libxml: {set: {when: "before"}}, URLs: false, handler: false}
afterwards: ["\"get\"", {libxml: {set: {when: "meanwhile"}}, URLs: false, handler: false}]
-- a call that is cut while it connects
others see: {libxml: {set: {when: "meanwhile"}}, URLs: false, handler: false}
it ends, and reports errors: ["throws CancelledError", true]
-- the memory cache replaces a schema that is in use
and evicts it: "other"
results: ["\"a\"", "\"b\"", "\"c\""]
-- a WSDL that fails to load is no crash
load: throws SoapFault
the collector runs: true
finally runs
