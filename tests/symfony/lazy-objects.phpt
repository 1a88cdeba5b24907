--TEST--
Symfony's lazy objects are built once, and no task sees one half built
--SKIPIF--
<?php
require __DIR__ . '/app/autoload.php';
skipWithout('Symfony/Component/VarExporter');
loadParts('Symfony/Component/VarExporter');
trait_exists(Symfony\Component\VarExporter\LazyGhostTrait::class) || exit('skip this VarExporter has no lazy ghosts');
?>
--FILE--
<?php
require __DIR__ . '/support.php';
loadParts('Symfony/Component/VarExporter');

use Symfony\Component\VarExporter\{LazyGhostTrait, LazyObjectInterface, ProxyHelper};

class Api
{
    public static int $built = 0;
    public string $token;
    public string $region = 'default';

    public function __construct()
    {
        self::$built++;
        usleep(2000);
        [$this->token, $this->region] = ['secret', 'configured'];
    }

    public function region(): string
    {
        return $this->region;
    }
}
class GhostApi extends Api implements LazyObjectInterface
{
    use LazyGhostTrait;
}
eval('class ProxyApi' . ProxyHelper::generateLazyProxy(new ReflectionClass(Api::class)));

$scheduler = new Scheduler();
foreach ([
    'ghost' => fn () => GhostApi::createLazyGhost(function ($api) { $api->__construct(); }),
    'proxy' => fn () => ProxyApi::createLazyProxy(fn () => new Api()),
] as $kind => $make) {
    [$api, Api::$built] = [$make(), 0];
    show($kind, [$scheduler->all([fn () => $api->token, fn () => $api->token, fn () => $api->region()]), Api::$built]);

    $api = $make();
    attempt('cut short', fn () => $scheduler->all([fn () => $api->token], timeout: 0.001));
    show('afterwards', $scheduler->all([fn () => $api->region()]));
}
?>
--EXPECT--
ghost: [["secret", "secret", "configured"], 1]
cut short: throws TimeoutException
afterwards: ["configured"]
proxy: [["secret", "secret", "configured"], 1]
cut short: throws TimeoutException
afterwards: ["configured"]
