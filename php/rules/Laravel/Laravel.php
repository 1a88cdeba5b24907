<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use Closure;
use Illuminate\Database;
use Illuminate\Foundation\Application;
use Illuminate\Support;
use Illuminate\View;
use Scheduler\CancelledError;
use Scheduler\Internal\Seam;
use Scheduler\Isolation;
use Scheduler\Rules\Call;
use Scheduler\Rules\ClassRules;
use Scheduler\Rules\Framework;
use Scheduler\Rules\Mismatch;
use Scheduler\Rules\Rules;

/**
 * The rules for Laravel, and for its components where they are used alone.
 *
 * Advice is wrapped in closures, so that its class is compiled only in a request that needs it.
 */
final class Laravel implements Framework
{
    private const OLDEST = 10;
    private const NEWEST = 13;

    public function versions(): string
    {
        return self::OLDEST . ' to ' . self::NEWEST;
    }

    public function code(): array
    {
        return ['Illuminate\*'];
    }

    public function define(Rules $rules): void
    {
        self::container($rules);
        self::managers($rules);
        self::connections($rules);
        self::transactions($rules);
        self::eloquent($rules);
        self::views($rules);
        self::requests($rules);
        self::services($rules);
        self::helpers($rules);
        Packages::define($rules);
        // Any component may be used without the others.
        foreach ($rules->classes as $class) {
            $class->loaded(Own::watch(...));
        }
    }

    private static function container(Rules $rules): void
    {
        $rules
            ->class(Application::class)
            ->uses('deferredServices')
            ->loaded(static function (): void {
                if ((int) Application::VERSION < self::OLDEST || (int) Application::VERSION > self::NEWEST) {
                    throw new Mismatch('version ' . Application::VERSION);
                }
            })
            ->around('register', static fn(Call $call) => Setup::complete($call->proceed(...)))
            ->around('loadDeferredProvider', static fn(Call $call) => Services::loadProvider($call));
        self::selects($rules->class(Application::class), ['useStoragePath'], 'storagePath');

        $rules
            ->class(\Illuminate\Container\Container::class)
            ->instances('with', 'buildStack')
            ->uses('instances', 'bindings', 'scopedInstances', 'getContextualConcrete()', 'getConcrete()')
            ->uses('isBuildable()', 'getExtenders()', 'fireResolvingCallbacks()', 'rebound()')
            ->uses('resolved', 'fireBeforeResolvingCallbacks()')
            ->around('resolve', static fn(Call $call) => Services::resolve($call))
            ->around('bind', static fn(Call $call) => Bindings::bind($call))
            ->around('extend', static fn(Call $call) => Bindings::extend($call))
            ->around('instance', static fn(Call $call) => Services::replace($call))
            ->around('forgetInstance', static fn(Call $call) => Services::forget($call, [$call->argument(0)]))
            ->around('forgetScopedInstances', static fn(Call $call) => Scopes::begin($call))
            ->around('bound', static fn(Call $call) => Services::isBound($call));

        $rules
            ->class(Support\Facades\Facade::class)
            ->statics('resolvedInstance')
            ->around('resolveFacadeInstance', static fn(Call $call) => Facades::resolve($call))
            ->before('clearResolvedInstance', static fn(Call $call) => Facades::forget($call))
            ->before('clearResolvedInstances', static fn() => Facades::forgetAll());

        $rules
            ->class(\Illuminate\Config\Repository::class)
            ->uses('items')
            ->around('set', static fn(Call $call) => Configuration::set($call))
            ->before('get', static fn() => Setup::catchUp());

        $rules
            ->class(\Illuminate\Events\Dispatcher::class)
            ->instances('?deferringEvents', '?deferredEvents', '?eventsToDefer')
            ->created(
                static fn(object $events) => (
                    property_exists($events, 'deferredEvents') && DeferredEvents::watch($events)
                ),
            );
    }

    private static function managers(Rules $rules): void
    {
        $manager = static function (string $name, string $get, Manager $kind, string ...$forget) use (
            $rules,
        ): ClassRules {
            $class = $rules
                ->class($name)
                ->uses($kind->list)
                ->around($get, static fn(Call $call) => Drivers::get($call, $kind, $get));
            if (!\in_array(
                $name,
                [\Illuminate\Queue\QueueManager::class, \Illuminate\Redis\RedisManager::class],
                true,
            )) {
                $class->uses('customCreators|extensions')->around('extend', static fn(Call $call) => Extensions::change(
                    $call,
                    $kind,
                ));
            }
            foreach ($forget as $method) {
                $class->around($method, static fn(Call $call) => Drivers::forget(
                    $call,
                    $kind,
                    str_ends_with($method, 's'),
                ));
            }
            return $class;
        };

        $databases = new Manager('connections', 'database.connections', 'getDefaultConnection');
        $manager(Database\DatabaseManager::class, 'connection', $databases, 'purge')
            ->around('forgetExtension', static fn(Call $call) => Extensions::change($call, $databases))
            ->around('disconnect', static fn(Call $call) => OwnConnections::disconnect($call, $databases))
            ->around('reconnect', static fn(Call $call) => OwnConnections::reconnect($call, $databases))
            ->around('?connectUsing', static fn(Call $call) => OwnConnections::connectUsing($call, $databases))
            ->around('getConnections', static fn(Call $call) => OwnConnections::all($call, $databases));
        $manager(\Illuminate\Auth\AuthManager::class, 'guard', new Manager('guards', 'auth.guards'), 'forgetGuards')
            ->instances('userResolver')
            ->created(static fn(object $auth) => Guards::isolateAll($auth))
            ->after('resolve', static fn(Call $call, object $guard) => Guards::isolate($guard));
        $rules
            ->class(\Illuminate\Log\LogManager::class)
            ->instances('sharedContext')
            ->around('get', static fn(Call $call) => LogContext::channel($call));
        $manager(
            \Illuminate\Log\LogManager::class,
            'driver',
            new Manager('channels', 'logging.channels'),
            'forgetChannel',
        );
        $manager(
            \Illuminate\Cache\CacheManager::class,
            'store',
            new Manager('stores', 'cache.stores'),
            'purge',
            'forgetDriver',
        );
        $manager(
            \Illuminate\Mail\MailManager::class,
            'mailer',
            new Manager('mailers', 'mail.mailers'),
            'purge',
            'forgetMailers',
        );
        $disks = new Manager('disks', 'filesystems.disks');
        $manager(
            \Illuminate\Filesystem\FilesystemManager::class,
            'disk',
            $disks,
            'purge',
            'forgetDisk',
        )->around('set', static fn(Call $call) => Drivers::set($call, $disks));
        $manager(\Illuminate\Queue\QueueManager::class, 'connection', new Manager('connections', 'queue.connections'));
        $manager(
            \Illuminate\Broadcasting\BroadcastManager::class,
            'driver',
            new Manager('drivers', 'broadcasting.connections'),
            'purge',
            'forgetDrivers',
        );
        $manager(
            \Illuminate\Redis\RedisManager::class,
            'connection',
            new Manager('connections', default: null),
            'purge',
        );
        $manager(Support\Manager::class, 'driver', new Manager('drivers'), 'forgetDrivers');
        $manager(
            Support\MultipleInstanceManager::class,
            'instance',
            new Manager('instances', default: 'getDefaultInstance'),
            'purge',
            'forgetInstance',
        );
    }

    private static function connections(Rules $rules): void
    {
        $rules
            ->class(Database\Connection::class)
            ->instances('transactions', 'pretending', 'loggingQueries', 'readOnWriteConnection')
            ->instances('database', 'tablePrefix', '?latestPdoTypeRetrieved')
            ->uses('queryLog', 'transactionsManager')
            ->created(static fn(object $connection) => Membership::watch($connection))
            ->around('run', static fn(Call $call) => Connections::run($call))
            ->around('getPdo', static fn(Call $call) => Connections::writer($call))
            ->around('getReadPdo', static fn(Call $call) => Connections::connectOnce($call, 'readPdo'))
            ->around('?getDirectPdo', static fn(Call $call) => Connections::connectOnce($call, 'directPdo'))
            ->after('setPdo', static fn(Call $call) => Connections::replaced($call->object))
            ->around('reconnect', static fn(Call $call) => OwnConnections::reconnectShared($call))
            ->before('setTablePrefix', static fn(Call $call) => Connections::isolateGrammar($call->object))
            ->before('fireConnectionEvent', static fn(Call $call) => Transactions::fire($call))
            ->around('pretend', static fn(Call $call) => QueryLog::pretend($call))
            ->around('withFreshQueryLog', static fn(Call $call) => QueryLog::fresh($call))
            ->before(
                'enableQueryLog',
                static fn(Call $call) => $call->object->logging() || QueryLog::startOwn($call->object),
            )
            ->around('flushQueryLog', static fn(Call $call) => QueryLog::startOwn($call->object)
                ? null
                : $call->proceed())
            ->around('getQueryLog', static fn(Call $call) => QueryLog::entries($call))
            ->after('logQuery', static fn(Call $call) => Own::$queryLogs === [] || QueryLog::claimLast($call));

        $rules
            ->class(Database\MySqlConnection::class)
            ->instances('?lastInsertId')
            ->around('?insert', static fn(Call $call) => Connections::onOnePdo($call->object, $call->proceed(...)));
        $rules->class(Database\Query\Processors\Processor::class)->around('processInsertGetId', static fn(Call $call) => Turns::alone(
            $call->argument(0)->getConnection(),
            $call->proceed(...),
        ));
        $rules
            ->class(Database\Schema\Builder::class)
            ->uses('connection')
            ->around('withoutForeignKeyConstraints', static fn(Call $call) => Turns::alone(
                $call->get('connection'),
                $call->proceed(...),
            ));
        $rules->class(Database\Migrations\Migrator::class)->instances('connection');
    }

    private static function transactions(Rules $rules): void
    {
        $settled = static fn(Call $call) => Transactions::settleAfter($call);
        $rules
            ->class(Database\Concerns\ManagesTransactions::class)
            ->around('createTransaction', static fn(Call $call) => Transactions::begin($call))
            ->around('transaction', $settled)
            ->around('commit', $settled)
            ->around('rollBack', $settled)
            ->before('transactionLevel', static fn(Call $call) => Membership::leaveEnded($call->object))
            ->before('handleCommitTransactionException', static fn(Call $call) => Transactions::abandon($call));

        $prune = static fn(Call $call) => CommitCallbacks::dropEnded($call->object);
        $rules
            ->class(Database\DatabaseTransactionsManager::class)
            ->instances('pendingTransactions', 'committedTransactions', 'currentTransaction')
            ->around('begin', static fn(Call $call) => CommitCallbacks::begin($call))
            ->around('commit', static fn(Call $call) => CommitCallbacks::commit($call))
            ->around('rollback', static fn(Call $call) => CommitCallbacks::rollBack($call))
            ->before('addCallback', $prune)
            ->before('?addCallbackForRollback', $prune);
        $rules->class(\Illuminate\Foundation\Testing\DatabaseTransactionsManager::class)->before('addCallback', $prune);
    }

    private static function eloquent(Rules $rules): void
    {
        $model = Database\Eloquent\Model::class;
        $strictness = [
            'preventLazyLoading' => 'modelsShouldPreventLazyLoading',
            'preventSilentlyDiscardingAttributes' => 'modelsShouldPreventSilentlyDiscardingAttributes',
            'preventAccessingMissingAttributes' => 'modelsShouldPreventAccessingMissingAttributes',
            '?automaticallyEagerLoadRelationships' => 'modelsShouldAutomaticallyEagerLoadRelationships',
        ];
        $rules
            ->class($model)
            ->statics('dispatcher', 'unguarded', 'ignoreOnTouch', 'ignoreTimestampsOn', 'isBroadcasting')
            ->statics('modelsShouldPreventAccessingMissingAttributes', '?recursionCache')
            ->uses('booted')
            ->loaded(static fn() => Models::watch())
            ->around('bootIfNotBooted', static fn(Call $call) => Models::boot($call));
        foreach ($strictness as $method => $property) {
            $rules->class($model)->before($method, static fn() => Setup::select($model, $property));
        }
        $rules->class(Database\Eloquent\Concerns\GuardsAttributes::class)->before('unguard', static fn(Call $call) => Setup::select(
            $call->class,
            'unguarded',
        ));
        $rules->class(Database\Eloquent\Concerns\HasEvents::class)->before('setEventDispatcher', static fn(Call $call) => Setup::select(
            $call->class,
            'dispatcher',
        ));
        $rules->class(Database\Eloquent\Relations\Relation::class)->statics(
            'constraints',
            '?constraintsForNestedRelations',
        );
        $rules->class(Database\Eloquent\Factories\Factory::class)->statics('?expandRelationshipsByDefault');
    }

    private static function views(Rules $rules): void
    {
        $factory = $rules
            ->class(View\Factory::class)
            ->instances('renderCount', 'renderedOnce', 'sections', 'sectionStack', 'pushes', 'prepends', 'pushStack')
            ->instances('componentStack', 'componentData', 'currentComponentData', 'slots', 'slotStack')
            ->instances('loopsStack', 'fragments', 'fragmentStack', 'translationReplacements')
            ->created(static fn(object $factory) => Page::watch($factory))
            ->before('incrementRender', static fn(Call $call) => Page::beginRender($call->object))
            ->before('flushState', static fn(Call $call) => Page::leave($call->object));
        self::selects($factory, ['share'], 'shared');

        $uses = static function (string $class, array $reads, array $writes, string ...$properties) use ($rules): void {
            foreach ($reads as $method) {
                $rules->class($class)->before($method, static fn(Call $call) => Page::read($call->object, $properties));
            }
            foreach ($writes as $method) {
                $rules->class($class)->around($method, static fn(Call $call) => Page::write($call, $properties));
            }
        };
        $uses(View\Factory::class, ['hasRenderedOnce'], ['markAsRenderedOnce'], 'renderedOnce');
        $uses(
            View\Concerns\ManagesLayouts::class,
            ['yieldContent', 'hasSection', 'getSections'],
            ['extendSection', 'stopSection', 'appendSection', 'flushSections'],
            'sections',
        );
        $uses(
            View\Concerns\ManagesStacks::class,
            ['yieldPushContent', '?isStackEmpty'],
            ['extendPush', 'extendPrepend', 'flushStacks'],
            'pushes',
            'prepends',
        );
        $uses(View\Concerns\ManagesFragments::class, ['getFragments'], ['stopFragment', 'flushFragments'], 'fragments');

        $rules
            ->class(View\Engines\CompilerEngine::class)
            ->instances('lastCompiled')
            ->before('handleViewException', static function (Call $call): void {
                // Inside a ViewException, it would count as the task's failure.
                if ($call->argument(0) instanceof CancelledError) {
                    for ($level = ob_get_level(); $level > $call->argument(1); $level--) {
                        ob_end_clean();
                    }
                    throw $call->argument(0);
                }
            });
        $rules
            ->class(View\Compilers\BladeCompiler::class)
            ->instances('echoFormat')
            ->lock('compile', 'compileString');
        $finder = $rules
            ->class(View\FileViewFinder::class)
            ->instances('views')
            ->uses('hints')
            ->around('replaceNamespace', static fn(Call $call) => ViewNamespaces::replace($call))
            ->around('findNamespacedView', static fn(Call $call) => ViewNamespaces::find($call));
        self::selects($finder, ['setPaths', 'prependLocation', 'addLocation'], 'paths');
        $rules->class(\Illuminate\Mail\Markdown::class)->instances('theme');
        $rules->class(Support\EncodedHtmlString::class)->statics('encodeUsingFactory');
    }

    private static function requests(Rules $rules): void
    {
        $rules->class(\Illuminate\Routing\Router::class)->instances('current', 'currentRequest');
        // An application has hundreds of routes, and few are matched.
        $rules
            ->class(\Illuminate\Routing\Route::class)
            ->uses('parameters', 'originalParameters', 'controller')
            ->before('bind', static fn(Call $call) => Isolation::properties(
                $call->object,
                'parameters',
                'originalParameters',
                'controller',
            ));
        $rules->class(\Illuminate\Routing\Pipeline::class)->before(
            'handleException',
            static fn(Call $call) => $call->argument(1) instanceof CancelledError && throw $call->argument(1),
        );

        $url = $rules->class(\Illuminate\Routing\UrlGenerator::class);
        self::selects($url, ['forceRootUrl'], 'forcedRoot', 'cachedRoot');
        self::selects($url, ['forceScheme'], 'forceScheme', 'cachedScheme');
        self::selects($url, ['?useAssetOrigin'], 'assetRoot');
        self::changes($url, 'setRequest', 'request', 'cachedRoot', 'cachedScheme', 'routeGenerator');
        self::selects($rules->class(\Illuminate\Routing\RouteUrlGenerator::class), ['defaults'], 'defaultParameters');

        $rules
            ->class(\Illuminate\Auth\SessionGuard::class)
            ->uses('user', 'lastAttempted', 'viaRemember', 'loggedOut', 'recallAttempted', 'request')
            ->around('user', static fn(Call $call) => Guards::user($call));
        $rules->class(Support\Timebox::class)->instances('earlyReturn');
        $rules
            ->class(\Illuminate\Http\Resources\Json\JsonResource::class)
            ->before('wrap', static fn(Call $call) => Setup::select($call->class, 'wrap'))
            ->before('withoutWrapping', static fn(Call $call) => Setup::select($call->class, 'wrap'));
        $rules
            ->class(\Illuminate\Foundation\Exceptions\Handler::class)
            ->instances('?currentlyReporting')
            ->around(
                'shouldntReport',
                static fn(Call $call) => $call->argument(0) instanceof CancelledError || $call->proceed(),
            );
        $rules->class(\Illuminate\Console\Application::class)->instances('lastOutput');
        $rules->class(\Illuminate\Console\Command::class)->around('run', static fn(Call $call) => Commands::run($call));
    }

    private static function services(Rules $rules): void
    {
        $translator = $rules
            ->class(\Illuminate\Translation\Translator::class)
            ->instances('?handleMissingTranslationKeys');
        self::changes($translator, 'setLocale', 'locale');
        self::selects($translator, ['setFallback'], 'fallback');
        $rules->class(\Illuminate\Log\Logger::class)->instances('context');
        $rules->class(\Illuminate\Log\Context\Repository::class)->instances('data', 'hidden');

        $mailer = $rules->class(\Illuminate\Mail\Mailer::class);
        foreach (['from', 'replyTo', 'returnPath', 'to'] as $address) {
            self::selects($mailer, ['always' . ucfirst($address)], $address);
        }
        self::selects($mailer, ['setSymfonyTransport'], 'transport');
        $rules->class(\Illuminate\Mail\MailManager::class)->around('setGlobalAddress', static fn(Call $call) => Setup::initialize(
            $call->argument(0),
            $call->proceed(...),
        ));
        $channels = $rules->class(\Illuminate\Notifications\ChannelManager::class);
        self::selects($channels, ['deliverVia'], 'defaultChannel');
        self::selects($channels, ['locale'], 'locale', '?notificationSender');
        $rules->class(\Illuminate\Notifications\NotificationSender::class)->instances('?failedEventWasDispatched');
        $rules->class(\Illuminate\Queue\DatabaseQueue::class)->around('pop', static fn(Call $call) => Pops::pop($call));
        $rules->class(\Illuminate\Queue\Jobs\Job::class)->around('fail', static fn(Call $call) => Own::$isPopping
            ? Pops::fail($call)
            : $call->proceed());
        $bus = ['?withDispatchingAfterResponses', '?withoutDispatchingAfterResponses'];
        self::selects($rules->class(\Illuminate\Bus\Dispatcher::class), $bus, '?allowsDispatchingAfterResponses');
        self::selects(
            $rules->class(\Illuminate\Http\Client\Factory::class),
            ['?withoutGlobalConfiguration'],
            'globalMiddleware',
            '?globalOptions',
        );

        foreach (['remember', 'rememberForever', '?flexible'] as $method) {
            $rules->class(\Illuminate\Cache\Repository::class)->around($method, static fn(Call $call) => (
                \is_string($key = $call->argument(0))
                    ? Flight::alone(spl_object_id($call->object->getStore()) . " remembers {$key}", $call->proceed(...))
                    : $call->proceed()
            ));
        }
        $rules
            ->class(\Illuminate\Cache\FailoverStore::class)
            ->instances('cache')
            ->around('?attemptOnAllStores', static fn(Call $call) => Failover::cache($call));
        $rules
            ->class(\Illuminate\Queue\FailoverQueue::class)
            ->instances('manager')
            ->around('?attemptOnAllConnections', static fn(Call $call) => Failover::queue($call));
        self::changes($rules->class(\Illuminate\Cache\RedisStore::class), 'setPrefix', 'prefix');
        self::changes($rules->class(\Illuminate\Cache\MemcachedStore::class), 'setPrefix', 'prefix');
        self::selects($rules->class(\Illuminate\Cache\DatabaseStore::class), ['?setPrefix'], 'prefix');

        $plain = static fn(string $method): Closure => static fn(Call $call) => Own::$plainRedis === []
            ? $call->proceed()
            : PlainRedis::forward($call, $method);
        $rules
            ->class(\Illuminate\Redis\Connections\PacksPhpRedisValues::class)
            ->around('?withoutSerializationOrCompression', static fn(Call $call) => PlainRedis::during($call))
            ->around('?serialized', $plain('serialized'))
            ->around('compressed', $plain('compressed'))
            ->around('pack', $plain('pack'));
        $rules
            ->class(\Illuminate\Redis\Connections\PhpRedisConnection::class)
            ->uses('client', 'connector')
            ->around('command', $plain('command'));
        $rules->class(\Illuminate\Redis\Connections\Connection::class)->around('client', $plain('client'));
    }

    private static function helpers(Rules $rules): void
    {
        $rules->class(Support\Str::class)->statics('uuidFactory', 'ulidFactory', 'randomStringFactory');
        // These do their work in a destructor: dispatch(), broadcast(), and the pauses of retry() and of locks.
        $pending = [
            \Illuminate\Foundation\Bus\PendingDispatch::class,
            \Illuminate\Broadcasting\PendingBroadcast::class,
        ];
        foreach ([...$pending, Support\Sleep::class] as $class) {
            $rules->class($class)->around('__destruct', static fn(Call $call) => Seam::parking($call->proceed(...)));
        }
        $rules->function('retry')->before(static fn(Call $call) => Cancellation::endRetries($call));
        $rules->function('rescue')->around(static fn(Call $call) => Cancellation::passRescue($call));
        $rules->class(Support\Lottery::class)->statics('resultFactory');
        $rules
            ->class(Support\Number::class)
            ->before('useLocale', static fn(Call $call) => Setup::select($call->class, 'locale'))
            ->before('?useCurrency', static fn(Call $call) => Setup::select($call->class, 'currency'));
        $rules->class(Support\Once::class)->around('value', static fn(Call $call) => Flight::alone(
            spl_object_id($call->argument(0)->object ?? $call->object) . " once {$call->argument(0)->hash}",
            $call->proceed(...),
        ));
    }

    /**
     * What these setters assign is the task's own, unless they are part of a {@see Setup}.
     *
     * @param list<string> $setters
     */
    public static function selects(ClassRules $class, array $setters, string ...$properties): void
    {
        $class->uses(...$properties);
        foreach ($setters as $setter) {
            $class->before($setter, static fn(Call $call) => Setup::select($call->object, ...$properties));
        }
    }

    /** The same for a setter that the constructor calls too, while the first property is still null. */
    private static function changes(ClassRules $class, string $setter, string ...$properties): void
    {
        $class->uses(...$properties)->before($setter, static function (Call $call) use ($properties): void {
            if ($call->get($properties[0]) !== null) {
                Setup::select($call->object, ...$properties);
            }
        });
    }
}
