--TEST--
A blocking call parks beneath the callbacks that are known to be safe, and beneath no others
--FILE--
<?php
require __DIR__ . '/../support/core.php';

function nap(mixed $result = null): mixed
{
    usleep(1);
    return $result;
}

class Napper implements ArrayAccess, Countable, IteratorAggregate, JsonSerializable
{
    public function __construct(private mixed $inner = null) {}
    public function __get($name) { return nap(1); }
    public function __set($name, $value) { nap(); }
    public function __isset($name) { return nap(true); }
    public function __call($name, $arguments) { nap(); }
    public function __invoke() { nap(); }
    public function __clone() { nap(); }
    public function __toString() { return nap('a'); }
    public function __debugInfo() { return nap([]); }
    public function __serialize() { return nap([]); }
    public function __unserialize($data) { nap(); }
    public function offsetGet($offset): mixed { return nap(); }
    public function offsetSet($offset, $value): void { nap(); }
    public function offsetExists($offset): bool { return nap(true); }
    public function offsetUnset($offset): void { nap(); }
    public function count(): int { return nap(1); }
    public function getIterator(): Iterator { return new Steps([1]); }
    public function jsonSerialize(): mixed { return $this->inner ?? nap(); }
    public function own() { return $this->missing; }
}
class Steps extends ArrayIterator { public function next(): void { parent::next(); nap(); } }
class Heap extends SplMinHeap { protected function compare($a, $b): int { return nap(0); } }
class Wrapper
{
    public $context;
    private $text = '<?php ';
    public function stream_open() { return nap(true); }
    public function stream_read() { [$text, $this->text] = [$this->text, '']; return $text; }
    public function stream_eof() { return $this->text === ''; }
    public function stream_stat() { return []; }
    public function stream_set_option() { return false; }
    public function url_stat() { return nap([]); }
}
class Filter extends php_user_filter
{
    public function filter($in, $out, &$consumed, $closing): int { while (stream_bucket_make_writeable($in)) nap(); return PSFS_FEED_ME; }
}
class Statics { public static $table = [Loaded9::VALUE]; }
stream_wrapper_register('nap', Wrapper::class);
stream_filter_register('nap', Filter::class);
spl_autoload_register(fn ($class) => nap(eval("class {$class} { const VALUE = 1; static \$value; static function run() {} }")));
function steps() { yield 1; nap(); }
function delegating(iterable $steps) { yield from $steps; }
function takesString(string $text) {}
function withHandler(Closure $fault) { set_error_handler(fn () => nap()); $fault(); restore_error_handler(); }

$object = new Napper();
$file = temporaryFile('<?php nap();');
$safe = [
    'array_map' => fn () => array_map(nap(...), [1]),
    'array_filter' => fn () => array_filter([1], nap(...)),
    'array_reduce' => fn () => array_reduce([1], fn () => nap()),
    'array_walk' => function () { $list = [1]; array_walk($list, fn () => nap()); },
    'array_walk_recursive' => function () { $list = [[1]]; array_walk_recursive($list, fn () => nap()); },
    'usort' => function () { $list = [1, 2]; usort($list, fn () => nap(0)); },
    'array_udiff' => fn () => array_udiff([1], [2], fn () => nap(0)),
    'a closure of array_map' => fn () => array_map(...)('usleep', [1]),
    'call_user_func' => fn () => 'call_user_func'($object),
    'Closure methods' => fn () => (fn () => (fn () => nap())->__invoke())->call(new Heap()),
    'preg_replace_callback' => fn () => preg_replace_callback('/a/', fn () => nap(''), 'a'),
    'Reflection' => fn () => (new ReflectionMethod($object, '__invoke'))->invoke($object),
    'generator' => function () { foreach (steps() as $step); },
    'Generator::next' => fn () => steps()->next(),
    'yield from a generator' => fn () => [...delegating(steps())],
    'yield from an iterator' => fn () => iterator_to_array(delegating(new Steps([1]))),
    'iterator' => function () use ($object) { foreach ($object as $step); },
    'SPL iterators' => function () { foreach (new LimitIterator(new CallbackFilterIterator(new ArrayIterator([1]), fn () => nap(true))) as $step); },
    'Fiber' => fn () => (new Fiber(nap(...)))->start(),
    'include' => fn () => include $file,
    'eval' => fn () => eval('nap();'),
    'autoloader of new' => fn () => new Loaded1(),
    'autoloader of a method' => fn () => Loaded2::run(),
    'autoloader of a constant' => fn () => Loaded3::VALUE,
    'autoloader of a property' => fn () => Loaded4::$value,
    'autoloader of class_exists' => fn () => class_exists('Loaded5'),
    '__get' => fn () => $object->missing,
    '__get of $this' => fn () => $object->own(),
    '__set' => fn () => $object->missing = 1,
    '__isset' => fn () => isset($object->missing),
    '__call' => fn () => $object->missing(),
    'a closure of __call' => fn () => array_map($object->missing(...), [1]),
    '__clone' => fn () => clone $object,
    '__toString' => fn () => "<{$object}>",
    '__toString of an argument' => fn () => takesString($object),
    'sprintf' => fn () => sprintf('%5s', $object),
    'ArrayAccess' => fn () => $object[1],
    'count' => fn () => count($object),
    'json_encode' => fn () => json_encode([[$object]]),
    'print_r' => fn () => print_r([$object], true),
    'serialize' => fn () => serialize([$object]),
    'unserialize' => fn () => unserialize('O:6:"Napper":0:{}'),
    'trigger_error' => fn () => withHandler(fn () => trigger_error('notice')),
    'handler of a missing key' => fn () => withHandler(function () { $list = []; return $list['missing']; }),
    'handler of a missing property' => fn () => withHandler(fn () => (new stdClass())->missing),
    'wrapper' => fn () => file_get_contents('nap://file'),
    'wrapper of include' => fn () => include 'nap://file',
    'wrapper of file_exists' => fn () => file_exists('nap://file'),
    'filter' => function () { stream_filter_append($stream = fopen('php://memory', 'w'), 'nap'); fwrite($stream, 'a'); },
    'our own methods' => fn () => (new Scheduler\Pool(fn () => new stdClass(), 1))->with(fn () => nap()),
];
$unsafe = [
    'array_multisort' => function () use ($object) { $list = [$object, 'b']; array_multisort($list, SORT_STRING); },
    'sort' => function () use ($object) { $list = [$object, 'b']; sort($list, SORT_STRING); },
    'a safe frame above an unsafe one' => fn () => (new ArrayObject([1, 2]))->uasort(fn () => array_map(nap(...), [0])[0]),
    'a Fiber above an unsafe frame' => fn () => (new ArrayObject([1, 2]))->uasort(fn () => (int) (new Fiber(nap(...)))->start()),
    'SplHeap' => fn () => array_map((new Heap())->insert(...), [1, 2]),
    'nested comparison' => fn () => [$object] == ['a'],
    'json_encode of what jsonSerialize gave' => fn () => json_encode(new Napper([$object])),
    'error handler' => fn () => withHandler(function () { $list = []; $list['missing']++; }),
    'appending to a shared string' => function () use ($object) { static $text = ''; $text .= $object; },
    'first values of static properties' => fn () => Statics::$table,
    'the value of an enum case' => fn () => eval('enum Backed: int { case One = Loaded10::VALUE; } return Backed::One;'),
    'RecursiveIteratorIterator' => function () {
        foreach (new RecursiveIteratorIterator(new RecursiveCallbackFilterIterator(new RecursiveArrayIterator([[1]]), fn () => nap(true))) as $step);
    },
];

$scheduler = new Scheduler();
$parks = function (Closure $call) use ($scheduler) {
    $caller = $scheduler->spawn($call);
    $witness = $scheduler->spawn(fn () => !$caller->isDone());
    $caller->await();
    return $witness->await();
};
show('safe, but blocked', array_keys(array_diff_key($safe, array_filter($safe, $parks))));
show('unsafe, but parked', array_keys(array_filter($unsafe, $parks)));
showMentions('dump', Scheduler::dump(), 'beneath ArrayObject::uasort()', "beneath Napper::__toString(), called by PHP's IS_EQUAL instruction");
?>
--EXPECT--
safe, but blocked: []
unsafe, but parked: []
dump: complete
