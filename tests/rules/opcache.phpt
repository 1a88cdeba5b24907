--TEST--
Seams survive opcache, its file cache, preloading and the JIT, and Reflection does not show them
--SKIPIF--
<?php require __DIR__ . '/rules.inc'; skipWithoutDevBuild(); extension_loaded('Zend OPcache') or die('skip needs opcache'); ?>
--FILE--
<?php
require __DIR__ . '/rules.inc';

$library = temporaryFile(<<<'PHP'
    <?php
    namespace Shop;
    class Till {
        function __construct(public readonly int $id = 1) {}
        /** Doc. */
        function price(int $cents = 2): int { return $cents; }
        function constant() { return 1; }
    }
    PHP);
$code = <<<'PHP'
    class_exists('Shop\Till') || require LIBRARY;
    $till = new Shop\Till();
    $sum = function () use ($till) { for ($sum = $i = 0; $i < 1000; $i++) { $sum += $till->price(3) + $till->constant(); } return $sum; };
    echo $sum(), ' ', $s->all([$sum])[0], ' ', $sum(), "\n";
    PHP;
$rules = '$rules->class("Shop\\\\Till")->created(fn () => print("made "))->around("price", fn ($call) => 2 * $call->proceed())';
$on = ['opcache.enable_cli=1', 'opcache.file_update_protection=0'];
$files = [...$on, 'opcache.file_cache=' . temporaryFolder(), 'opcache.file_cache_only=1'];
$preload = temporaryFile('<?php require ' . var_export($library, true) . ';');

useRules("$rules;");
foreach ([$files, $files, [...$files, 'fiber_scheduler.rules=0'], $files] as $settings) {
    runWith($library, $code, ...$settings);
}
useRules("{$rules}->around('constant', fn () => 0);");
runWith($library, $code, ...$files);
runWith($library, $code, ...[...$on, "opcache.preload=$preload", 'opcache.preload_user=' . posix_getpwuid(posix_geteuid())['name']]);
foreach (['tracing', 'function'] as $jit) {
    runWith($library, $code, ...[...$on, "opcache.jit=$jit", 'opcache.jit_buffer_size=16M']);
}

foreach ([0, 1] as $isOn) {
    ob_start();
    runWith($library, 'require LIBRARY; $s->all([pause(...)]); echo new ReflectionClass("Shop\\\\Till");', "fiber_scheduler.rules=$isOn");
    $reflected[] = ob_get_clean();
    echo implode(preg_grep('/^Rules/', explode("\n", stream_get_contents(($php = startPhp(["-dfiber_scheduler.rules=$isOn", '--ri', 'fiber_scheduler']))[1])))), "\n";
}
var_dump($reflected[0] === $reflected[1], str_contains($reflected[0], 'Doc.'));
?>
--EXPECTF--
4000 made 7000 7000
4000 made 7000 7000
4000 4000 4000
4000 made 7000 7000
4000 made 6000 6000
4000 made 6000 6000
%A4000 made 6000 6000
%A4000 made 6000 6000
Rules for frameworks => none
Rules for frameworks => Shop 1 and 2
bool(true)
bool(true)
