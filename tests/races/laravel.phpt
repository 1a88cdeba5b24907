--TEST--
With the rules off, the finder reports each piece of Laravel's state that tasks share, and none of its caches
--EXTENSIONS--
pdo_mysql
mbstring
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
array_map(skipWithoutLibrary(...), ['Illuminate/Database', 'Illuminate/View', 'Illuminate/Log', 'Symfony/Component/Mailer']);
?>
--INI--
fiber_scheduler.races=1
fiber_scheduler.rules=0
--FILE--
<?php
require __DIR__ . '/races.inc';
require __DIR__ . '/../support/libraries.php';
require __DIR__ . '/../support/databases.php';
require __DIR__ . '/../support/SmtpServer.php';
array_map(loadLibrary(...), ['Illuminate/Database', 'Illuminate/Events', 'Illuminate/View', 'Illuminate/Log', 'Symfony/Component/Mailer']);

use Illuminate\Container\Container;
use Illuminate\Database\{Capsule\Manager, DatabaseTransactionsManager, Eloquent\Model};
use Illuminate\View\{Compilers\BladeCompiler, Engines\CompilerEngine, Engines\EngineResolver, Factory, FileViewFinder};
use Scheduler\Isolation;

final class User extends Model
{
    public $timestamps = false;
    protected $fillable = ['name'];

    public function orders() { return $this->hasMany(Order::class); }
    public function slowOrders() { usleep(1000); return $this->hasMany(Order::class); }
}

final class Order extends Model
{
    public $timestamps = false;
}

/** What goes wrong is not the point here. */
function attempt(callable $job): void
{
    try {
        $job();
    } catch (Throwable) {
    }
}

final class Client { public function __construct() { pause(); } }
final class Report { public function __construct(Client $client, public string $title) {} }

$container = Container::setInstance(new Container());
$events = new Illuminate\Events\Dispatcher($container);
$capsule = new Manager($container);
$capsule->addConnection([
    'driver' => 'mysql', 'host' => '127.0.0.1', 'port' => databasePort('mysql'), 'prefix' => uniqueName(),
    'database' => 'test', 'username' => 'test', 'password' => 'test',
]);
$capsule->setEventDispatcher($events);
$capsule->bootEloquent();
$db = $capsule->getConnection();
$db->setTransactionManager(new DatabaseTransactionsManager());
$db->getSchemaBuilder()->create('users', fn ($table) => [$table->id(), $table->string('name')]);
$db->getSchemaBuilder()->create('orders', fn ($table) => [$table->id(), $table->integer('user_id')]);
$user = User::create(['name' => 'first']);
$db->table('orders')->insert(['user_id' => $user->id]);

$files = new Illuminate\Filesystem\Filesystem();
$files->makeDirectory($folder = sys_get_temp_dir() . '/' . uniqueName());
$files->put("$folder/layout.blade.php", '<title>@yield("title")</title>@yield("content")');
$files->put("$folder/page.blade.php", '@extends("layout") @section("title", $title) @section("content") {{ $user->orders()->count() }} @endsection');
$engines = new EngineResolver();
$engines->register('blade', fn () => new CompilerEngine(new BladeCompiler($files, $folder), $files));
$views = new Factory($engines, new FileViewFinder($files, [$folder]), $events);
$views->setContainer($container);
$log = new Illuminate\Log\Logger(new Psr\Log\NullLogger());

// A sum of the time that all queries took.
Isolation::ignoreRaces('*::$totalQueryDuration');

check('queries and relations', fn () => [User::where('name', 'first')->first()->orders->count(), User::find(1)->toArray()]);
check('eager load', fn () => User::with('slowOrders')->get(), function () use ($user) {
    while (str_contains($user->orders()->toSql(), 'where')) {
        pause();
    }
});
check('saveQuietly', fn () => (new User(['name' => 'quiet']))->saveQuietly(), fn () => User::create(['name' => 'loud']));
check('forceCreate', fn () => User::forceCreate(['name' => 'forced']), fn () => User::create(['name' => 'guarded']));
$isLogging = true;
$db->listen(function () use (&$isLogging) { $isLogging && usleep(20_000); });
ob_start();
check('insert id', fn ($me) => attempt(fn () => User::create(['name' => $me])));
// Older versions leave the id in PDO, where it is no variable.
$expected = property_exists($db, 'lastInsertId') ? 'Illuminate\Database\MySqlConnection::$lastInsertId' : 'quiet';
echo str_replace($expected, 'as its version keeps it', ob_get_clean());
$isLogging = false;
$transaction = fn ($me) => attempt(fn () => $db->transaction(function () use ($db, $me) {
    $db->afterCommit(fn () => null);
    User::create(['name' => $me]);
    $me === 'b' && throw new DomainException();
}));
check('transactions', $transaction, function ($me) use ($db, $transaction) {
    while ($db->transactionLevel() === 0) {
        pause();
    }
    $transaction($me);
});
check('make', fn ($me) => $container->make(Report::class, ['title' => $me]));
$container->singleton('client', fn () => (object) [pause()]);
check('a service made lazily', fn () => [$container['client'], pause(), $container['client']]);
check('views', fn ($me) => $views->make('page', ['title' => $me, 'user' => $user])->render());
check('log context', function ($me) use ($log) { $log->withContext(['job' => $me]); pause(); $log->info('done'); });

$smtp = new SmtpServer(replyDelay: 2);
$transport = Symfony\Component\Mailer\Transport::fromDsn($smtp->dsn());
check('mail', function ($me) use ($transport) {
    $mail = (new Symfony\Component\Mime\Email())->from('app@x.test')->to("$me@x.test")->text('Hello');
    attempt(fn () => (new Scheduler())->timeout(1, fn () => $transport->send($mail)));
});

$files->deleteDirectory($folder);
?>
--EXPECT--
queries and relations: quiet
eager load: Illuminate\Database\Eloquent\Relations\Relation::$constraints
saveQuietly: Illuminate\Database\Eloquent\Model::$dispatcher
forceCreate: Illuminate\Database\Eloquent\Model::$unguarded
insert id: as its version keeps it
transactions: Illuminate\Database\Connection::$transactions
make: Illuminate\Container\Container::$buildStack, Illuminate\Container\Container::$with
a service made lazily: quiet
views: Illuminate\View\Engines\CompilerEngine::$lastCompiled, Illuminate\View\Factory::$renderCount, Illuminate\View\Factory::$sectionStack, Illuminate\View\Factory::$sections
log context: Illuminate\Log\Logger::$context
mail: Symfony\Component\Mailer\Transport\Smtp\SmtpTransport::$started, Symfony\Component\Mailer\Transport\Smtp\Stream\AbstractStream::$stream
