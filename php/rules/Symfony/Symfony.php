<?php

declare(strict_types=1);

namespace Scheduler\Rules\Symfony;

use Scheduler\CancelledError;
use Scheduler\Isolation;
use Scheduler\Rules\Call;
use Scheduler\Rules\Cancellations;
use Scheduler\Rules\Framework;
use Scheduler\Rules\Mismatch;
use Scheduler\Rules\Rules;
use Symfony\Bridge;
use Symfony\Bundle\FrameworkBundle;
use Symfony\Component\Cache;
use Symfony\Component\DependencyInjection\Container;
use Symfony\Component\EventDispatcher\Debug\TraceableEventDispatcher;
use Symfony\Component\Form;
use Symfony\Component\HttpClient;
use Symfony\Component\HttpFoundation;
use Symfony\Component\HttpKernel\HttpKernel;
use Symfony\Component\HttpKernel\Kernel;
use Symfony\Component\Lock\Store\SemaphoreStore;
use Symfony\Component\Mailer\Transport;
use Symfony\Component\Messenger\Bridge\Amqp\Transport as AmqpTransport;
use Symfony\Component\Messenger\Bridge\Doctrine\Transport as DoctrineTransport;
use Symfony\Component\Messenger\Middleware\DispatchAfterCurrentBusMiddleware;
use Symfony\Component\Messenger\Middleware\HandleMessageMiddleware;
use Symfony\Component\Routing;
use Symfony\Component\Security\Core as Security;
use Symfony\Component\Stopwatch\Stopwatch;
use Symfony\Component\String\Slugger\AsciiSlugger;
use Symfony\Component\Translation;
use Symfony\Component\Validator\ConstraintValidator;
use Symfony\Component\VarExporter;
use Symfony\Contracts;

/** Each component's rules stand alone, because other frameworks use them without the kernel. */
final class Symfony implements Framework
{
    public function versions(): string
    {
        return '6.4 to 8';
    }

    public function code(): array
    {
        return ['Symfony\*'];
    }

    public function define(Rules $rules): void
    {
        $this->services($rules);
        $this->requests($rules);
        $this->locale($rules);
        $this->security($rules);
        $this->forms($rules);
        $this->cache($rules);
        $this->locks($rules);
        $this->messages($rules);
        $this->httpClient($rules);
    }

    private function services(Rules $rules): void
    {
        // Compiled factories publish a service before they call its setters, and others read it with no call at all.
        // So no lock could hide one that is half built.
        $rules->class(Container::class)->loaded(static fn() => Isolation::atomicIn(Container::class . '::*'));
        // It takes an event's listeners off their list while it builds them. After that, tasks only read the list.
        $rules
            ->class(Bridge\Doctrine\ContainerAwareEventManager::class)
            ->atomic('initializeListeners', 'initializeSubscribers')
            ->loaded(static fn() => Isolation::ignoreRaces(Bridge\Doctrine\ContainerAwareEventManager::class . '::*'));
        $rules->class(Contracts\Service\ServiceLocatorTrait::class)->instances('loading');
        $rules
            ->class(VarExporter\Internal\LazyObjectState::class)
            ->loaded(static fn() => Isolation::ignoreRaces(VarExporter\Internal\LazyObjectState::class . '::$status'))
            ->around('?initialize', static fn(Call $call) => LazyObjects::initializeGhost($call))
            ->around('?__get', static fn(Call $call) => LazyObjects::initializeProxy($call));
        $rules->class(VarExporter\LazyProxyTrait::class)->before('createLazyProxy', static fn(Call $call) => LazyObjects::shareInitializer(
            $call,
        ));
    }

    private function requests(Rules $rules): void
    {
        $rules
            ->class(Kernel::class)
            ->instances('?handlingHttpCache')
            ->loaded(static function (): void {
                if (Kernel::VERSION_ID < 60_400 || Kernel::MAJOR_VERSION > 8) {
                    throw new Mismatch('version ' . Kernel::VERSION);
                }
            });
        $rules
            ->class(HttpKernel::class)
            ->uses('finishRequest()')
            ->before('handleThrowable', static function (Call $call): void {
                // A sub-request would answer a cancellation with an error page.
                if ($call->argument(0) instanceof CancelledError) {
                    $call->invoke('finishRequest', $call->argument(1), $call->argument(2));
                    throw $call->argument(0);
                }
            });
        $rules->class(HttpFoundation\RequestStack::class)->instances('requests');
        // A sub-request trusts 127.0.0.1 while it lasts.
        $rules->class(HttpFoundation\Request::class)->statics('trustedProxies', 'trustedHeaderSet');
        $rules->class(TraceableEventDispatcher::class)->instances('currentRequestHash');
        $rules->class(Stopwatch::class)->instances('activeSections');

        // A context is also a plain value, so only one that routes requests is isolated.
        $adopt = static fn(object $user) => RouterContexts::isolate($user->getContext());
        foreach ([Routing\Router::class, FrameworkBundle\Routing\Router::class] as $router) {
            $rules->class($router)->instances('context')->created($adopt)->lock('getRouteCollection');
        }
        $rules
            ->class(Routing\Router::class)
            ->before('setContext', static fn(Call $call) => RouterContexts::isolate($call->argument(0)))
            ->after('getGenerator', $follow = static fn(Call $call, object $it) => RouterContexts::follow($call, $it))
            ->after('getMatcher', $follow);
        $rules->class(Routing\Generator\UrlGenerator::class)->created($adopt);
        $rules->class(Routing\Generator\CompiledUrlGenerator::class)->created($adopt);
        $rules->class(Routing\Matcher\UrlMatcher::class)->instances('request', 'allow', 'allowSchemes');
        $rules->class(Routing\Matcher\CompiledUrlMatcher::class)->instances('request');
    }

    private function locale(Rules $rules): void
    {
        $rules
            ->class(Translation\Translator::class)
            ->instances('locale')
            ->uses('catalogues')
            ->lock('getCatalogue')
            ->around('loadCatalogue', static fn(Call $call) => Catalogues::load($call));
        $rules->class(Translation\LocaleSwitcher::class)->instances('locale');
        $rules->class(Contracts\Translation\TranslatorTrait::class)->instances('locale');
        $rules->class(AsciiSlugger::class)->instances('defaultLocale');
    }

    private function security(Rules $rules): void
    {
        $rules
            ->class(Security\Authentication\Token\Storage\TokenStorage::class)
            ->uses('token', 'initializer')
            ->created(static fn(object $storage) => LazyToken::adopt($storage))
            ->after('setInitializer', static fn(Call $call) => LazyToken::share($call->object));
        $rules->class(Security\Authorization\AuthorizationChecker::class)->instances(
            '?tokenStack',
            '?accessDecisionStack',
        );
        $rules->class(Security\Authorization\AccessDecisionManager::class)->instances('?accessDecisionStack');
        $rules->class(Security\Authorization\TraceableAccessDecisionManager::class)->instances(
            'currentLog',
            '?accessDecisionStack',
        );
    }

    private function forms(Rules $rules): void
    {
        $rules->class(ConstraintValidator::class)->instances('context');
        $rules->class(Form\Extension\Validator\Constraints\FormValidator::class)->instances('resolvedGroups');
        $rules->class(Form\FormRegistry::class)->instances('checkedTypes');
        // These are keyed by the form's name, which two forms of one type share.
        $rules->class(Form\FormRenderer::class)->instances(
            'blockNameHierarchyMap',
            'hierarchyLevelMap',
            'variableStack',
        );
        $rules
            ->class(Form\AbstractRendererEngine::class)
            ->instances('themes', 'useDefaultThemes', 'resources', 'resourceHierarchyLevels')
            ->instances('?resourceHierarchies', '?resourceInheritability');
        $rules->class(Bridge\Twig\Form\TwigRendererEngine::class)->instances('?chains');
    }

    private function cache(Rules $rules): void
    {
        $rules->class(Cache\Traits\ContractsTrait::class)->around('doGet', static fn(Call $call) => CacheKeys::computeOnce(
            $call,
            $call->argument(1),
        ));
        $rules->class(Cache\Adapter\ArrayAdapter::class)->around('get', static fn(Call $call) => CacheKeys::computeOnce(
            $call,
            $call->argument(0),
        ));
        $rules->class(Cache\Adapter\TagAwareAdapter::class)->lock('save', 'saveDeferred', 'commit');
        $rules->class(Cache\Adapter\PdoAdapter::class)->lock('getConnection');
        $rules->class(Cache\Traits\RedisProxyTrait::class)->lock('?initializeLazyObject');

        $rules
            ->class(Cache\Traits\AbstractAdapterTrait::class)
            ->uses('deferred', 'namespaceVersion', 'versioningIsEnabled')
            ->after('saveDeferred', static fn(Call $call) => CachePools::noteDeferred($call->object))
            ->around('getId', $whenSettled = static fn(Call $call) => CachePools::whenSettled($call))
            ->around('clear', $whenSettled);
        foreach ([Cache\Adapter\AbstractAdapter::class, Cache\Adapter\AbstractTagAwareAdapter::class] as $adapter) {
            $rules
                ->class($adapter)
                ->created(static fn(object $pool) => CachePools::noteDeferred($pool))
                ->around('commit', static fn(Call $call) => CachePools::commit($call));
        }
        $repeat = static fn(Call $call) => Cancellations::repeat($call);
        $pipeline = static fn(Call $call) => CachePools::pipeline($call);
        $rules->class(Cache\Adapter\MemcachedAdapter::class)->around('doFetch', $repeat);
        $rules
            ->class(Cache\Traits\RedisTrait::class)
            ->around('doDelete', $repeat)
            ->around('doSave', $pipeline);
        $rules->class(Cache\Adapter\AbstractTagAwareAdapter::class)->around('deleteItems', $pipeline);
        $rules
            ->class(Cache\Adapter\RedisTagAwareAdapter::class)
            ->around('doSave', $pipeline)
            ->around('doInvalidate', $pipeline);
    }

    private function locks(Rules $rules): void
    {
        $rules->class(SemaphoreStore::class)->around('waitAndSave', static fn(Call $call) => Semaphores::wait($call));
    }

    private function messages(Rules $rules): void
    {
        $rules
            ->class(DispatchAfterCurrentBusMiddleware::class)
            ->uses('queue', 'isRootDispatchCallRunning')
            ->created(static fn(object $middleware) => Dispatches::adopt($middleware))
            ->around('handle', $unwrap = static fn(Call $call) => Dispatches::unwrapCancellation($call))
            ->around('handle', static fn(Call $call) => Dispatches::handle($call));
        $rules->class(HandleMessageMiddleware::class)->around('handle', $unwrap);
        $rules
            ->class(Bridge\Doctrine\Messenger\DoctrineOpenTransactionLoggerMiddleware::class)
            ->instances('?isHandling');
        $rules->class(DoctrineTransport\DoctrineReceiver::class)->before('get', static fn() => Signals::remember());
        foreach ([DoctrineTransport\Connection::class, DoctrineTransport\PostgreSqlConnection::class] as $class) {
            $rules->class($class)->before('get', static fn() => Signals::restore());
        }
        $rules
            ->class(AmqpTransport\Connection::class)
            ->lock('publish', 'get', 'ack', 'nack', 'setup', 'channel', 'countMessagesInQueues', 'purgeQueues')
            ->after('get', static fn(Call $call, ?object $message) => AmqpDeliveries::remember($call, $message))
            ->before('ack', $check = static fn(Call $call) => AmqpDeliveries::check($call))
            ->before('nack', $check);

        $rules
            ->class(Transport\Smtp\SmtpTransport::class)
            ->uses('started', 'getStream()')
            ->around('doSend', static fn(Call $call) => Mail::send($call))
            ->around('start', $converse = static fn(Call $call) => Mail::converse($call))
            ->around('stop', $converse)
            ->around('executeCommand', $converse)
            ->around('checkRestartThreshold', $converse);
        $rules->class(Transport\SendmailTransport::class)->around('doSend', static fn(Call $it) => Mail::pipe($it));
        $rules
            ->class(Transport\AbstractTransport::class)
            ->uses('rate')
            ->around('send', static fn(Call $call) => Mail::throttle($call));
    }

    private function httpClient(Rules $rules): void
    {
        $rules->class(HttpClient\Internal\CurlClientState::class)->instances('?performing', 'lastTimeout');
        $rules->class(HttpClient\Internal\NativeClientState::class)->instances('lastTimeout');
        $rules->class(HttpClient\CachingHttpClient::class)->instances('?isInnerRequest');
        foreach ([HttpClient\Response\CurlResponse::class, HttpClient\Response\NativeResponse::class] as $response) {
            $rules
                ->class($response)
                ->uses('multi', 'id', 'initializer', 'timeout', 'perform()', 'select()')
                ->created(static fn(object $it) => UnreadResponses::add($it))
                ->before('__destruct', static fn(Call $call) => UnreadResponses::drop($call->object));
        }
        $rules
            ->class(HttpClient\Response\AsyncResponse::class)
            ->uses('response')
            ->before('__destruct', static fn(Call $call) => UnreadResponses::dropDecorated($call->object));
        foreach ([HttpClient\CurlHttpClient::class, HttpClient\NativeHttpClient::class] as $client) {
            $rules->class($client)->loaded(static fn() => UnreadResponses::watchTasks());
        }
    }
}
