--TEST--
The recipes of docs/symfony.md work, and the package's pools overlap queries
--EXTENSIONS--
curl
mysqli
openssl
pdo_mysql
pdo_pgsql
redis
sockets
--SKIPIF--
<?php
require __DIR__ . '/app/autoload.php';
skipWithout(...SYMFONY_PARTS);
?>
--FILE--
<?php
require __DIR__ . '/support.php';
require __DIR__ . '/../support/LoopbackServer.php';
loadParts(...SYMFONY_PARTS);

use App\Database;
use Doctrine\DBAL\{Connection, Driver};
use Symfony\Component\DependencyInjection\ContainerBuilder;
use Symfony\Component\DependencyInjection\Loader\Configurator\ContainerConfigurator;
use Symfony\Component\HttpFoundation\Request;
use Symfony\Component\Routing\Loader\Configurator\RoutingConfigurator;

/** The block of the page whose first line is a comment with this file's name. */
function recipe(string $file): string
{
    preg_match('~```\w+\n((?://|#) ' . preg_quote($file) . '\n.*?)```~s', file_get_contents(__DIR__ . '/../../docs/symfony.md'), $match);

    return $match[1];
}

/** How many server connections answer these many tasks. Each holds its transaction until all that can have begun. */
function connectionsUsed(Connection $db, int $tasks, int $expected): int
{
    [$inside, $full] = [0, new Scheduler\Deferred()];
    $id = getenv('SHOP_DRIVER') === 'pdo_pgsql' ? 'pg_backend_pid()' : 'CONNECTION_ID()';
    $job = function () use ($db, $id, $expected, $full, &$inside) {
        ++$inside === $expected && $full->resolve();
        $full->await();

        return $db->fetchOne("SELECT {$id}");
    };

    return count(array_unique((new Scheduler())->all(array_fill(0, $tasks, fn () => $db->transactional($job)), 60.0)));
}

/** Connections as DoctrineBundle defines them: children of an abstract service, listed by name in a parameter. */
final class DocsKernel extends App\Kernel
{
    public static string $settings;

    public function registerBundles(): iterable
    {
        return [...parent::registerBundles(), new (array_key_first(eval(recipe('config/bundles.php'))))()];
    }

    public function getCacheDir(): string
    {
        return parent::getCacheDir() . getenv('SHOP_PREFIX');
    }

    protected function configureContainer(ContainerConfigurator $container): void
    {
        parent::configureContainer($container);
        $container->import(self::$settings, 'yaml');
        $container->parameters()->set('doctrine.connections', ['default' => 'doctrine.dbal.default_connection']);
        $services = $container->services();
        $services->set('doctrine.dbal.connection', Connection::class)->abstract()->factory([Database::class, 'connect']);
        $services->set('doctrine.dbal.default_connection')->parent('doctrine.dbal.connection')->public()->configurator([self::class, 'configured']);
        $services->set(App\Controller\CustomerController::class)->autoconfigure();
        $services->alias('test.scheduler', Scheduler\SchedulerInterface::class)->public();
    }

    protected function configureRoutes(RoutingConfigurator $routes): void
    {
        $routes->add('customer', '/customer/{id}')->controller(App\Controller\CustomerController::class);
    }

    public static function configured(Connection $connection): void
    {
        echo "the service's own configurator ran\n";
    }
}

configureShop();
Database::create($observer = Database::connect());
$server = new LoopbackServer();
eval(strtr(recipe('src/Controller/CustomerController.php'), [
    'FROM purchase' => 'FROM ' . Database::table('purchase'),
    'https://ratings.example' => $server->url('/echo'),
]));

section('bundle');
DocsKernel::$settings = temporaryFile("fiber_scheduler: {pools: {connections: {missing: 2}}}");
show('a name that is no connection', thrownBy((new DocsKernel(false))->boot(...))->getMessage());
DocsKernel::$settings = temporaryFile(recipe('config/packages/fiber_scheduler.yaml'));
$kernel = new DocsKernel(false);
echo $kernel->handle(Request::create('/customer/1'), catch: false)->getContent(), "\n";
$container = $kernel->getContainer();
show('the named connection', connectionsUsed($container->get('doctrine.dbal.default_connection'), 6, 4));
show('another', connectionsUsed($container->get(Connection::class), 10, 8));
show('a scheduler for each service', $container->get('test.scheduler') !== $container->get('test.scheduler'));
showMentions('logged', logOf(function () {
    $scheduler = new Scheduler();
    $scheduler->spawn(fn () => throw new Failure('unseen'), name: 'audit');
    $scheduler->run();
}), '[error] Task "audit" failed', 'unseen');
[$scheduler, $em] = [new Scheduler(), $container->get(Doctrine\ORM\EntityManagerInterface::class)];
$lookUpCity = fn ($customer) => usleep(1000) ?? ($customer->name() === 'bob' ? throw new RuntimeException() : 'bern');
eval(recipe('src/Import.php'));
show('imported', Database::customers($observer));
Database::drop($observer);

$code = 'require $argv[1]; loadParts(...SYMFONY_PARTS); new Scheduler\Symfony\SchedulerBundle();';
$output = shell_exec(implode(' ', array_map(escapeshellarg(...), [PHP_BINARY, '-r', $code, __DIR__ . '/app/autoload.php'])) . ' 2>&1');
showMentions('without the extension', $output, 'needs the fiber_scheduler extension');

section('Doctrine alone');
$middlewares = [new class implements Driver\Middleware {
    public int $connects = 0;

    public function wrap(Driver $driver): Driver
    {
        return new class($driver, $this) extends Driver\Middleware\AbstractDriverMiddleware {
            public function __construct(Driver $driver, private object $counter)
            {
                parent::__construct($driver);
            }

            public function connect(array $params): Driver\Connection
            {
                $this->counter->connects++;

                return parent::connect($params);
            }
        };
    }
}];
foreach (['pdo_mysql', 'pdo_pgsql', 'mysqli'] as $driver) {
    configureShop($driver);
    [$params, $middlewares[0]->connects] = [Database::parameters(), 0];
    eval(recipe('bootstrap.php'));
    show($driver, [connectionsUsed($connection, 8, 8), $middlewares[0]->connects]);
    $connection->close();
}
$params = ['wrapperClass' => Doctrine\DBAL\Connections\PrimaryReadReplicaConnection::class, 'driver' => 'mysqli', 'primary' => $params, 'replica' => [$params]];
eval(recipe('bootstrap.php'));
show('a primary', [connectionsUsed($connection, 3, 3), $connection->isConnectedToPrimary()]);
attempt('no connections', fn () => new Scheduler\Symfony\Doctrine\PoolMiddleware(0));
?>
--EXPECT--
-- bundle
a name that is no connection: "fiber_scheduler.pools.connections names \"missing\", which is no DBAL connection."
{"name":"ann","purchases":["ink","pen"],"rating":"1"}
the service's own configurator ran
the named connection: 4
another: 8
a scheduler for each service: true
logged: complete
imported: "ann/bern/1 bob/rome/0 cy/bern/1"
without the extension: complete
-- Doctrine alone
pdo_mysql: [8, 8]
pdo_pgsql: [8, 8]
mysqli: [8, 8]
a primary: [3, true]
no connections: throws ValueError
