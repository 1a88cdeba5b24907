<?php

declare(strict_types=1);

use App\Database;
use App\KnownCustomer;
use App\Order;
use App\PublicClient;
use App\Shop;
use Symfony\Bridge\Twig\Mime\TemplatedEmail;
use Symfony\Component\Form\Extension\Core\Type\FormType;
use Symfony\Component\HttpFoundation\Request;
use Symfony\Component\HttpKernel\HttpKernelInterface;
use Symfony\Component\Messenger\Stamp\DispatchAfterCurrentBusStamp;
use Symfony\Component\Routing\RequestContext;
use Symfony\Component\Security\Core\Authentication\Token\UsernamePasswordToken;
use Symfony\Component\Security\Core\User\InMemoryUser;

use function App\slowly;

$asUser = static function (Shop $shop, string $name, Closure $work): mixed {
    $previous = $shop->tokens->getToken();
    $shop->tokens->setToken(new UsernamePasswordToken(new InMemoryUser($name, null), 'main'));
    try {
        return $work();
    } finally {
        $shop->tokens->setToken($previous);
    }
};
$later = static fn(Shop $shop, string $name) => $shop->bus->dispatch(
    new Order($name),
    [new DispatchAfterCurrentBusStamp()],
);

return [
    'a public service with a setter' => static fn(Shop $shop, $container) => [
        forEachOf([1, 2, 3], static fn() => $container->get(PublicClient::class)->token !== null),
        $shop->journal->about('built'),
    ],
    'a private and a lazy service' => static fn(Shop $shop) => [
        forEachOf(
            ['privateClient', 'privateClient', 'lazyClient', 'lazyClient'],
            static fn($name) => $shop->{$name}->region,
        ),
        $shop->journal->about('built'),
    ],
    'sub-requests' => static fn(Shop $shop) => forEachOf(
        [['name' => 'pen', 'locale' => 'de'], ['name' => 'cup', 'locale' => 'fr'], ['name' => 'hat', 'locale' => 'en']],
        static fn($context) => $shop->twig->render('page.txt.twig', $context),
    ),
    'locales' => static fn(Shop $shop) => forEachOf(
        ['de', 'fr'],
        static fn($locale) => $shop->locales->runWithLocale($locale, static fn() => together(
            static fn() => $shop->translator->trans(slowly('hello')),
            static fn() => $shop->router->generate('product', ['name' => slowly('x')]),
        )),
    ),
    "the router's host" => static fn(Shop $shop) => forEachOf(['a.test', 'b.test'], static function ($host) use (
        $shop,
    ) {
        $shop->router->getContext()->setHost($host);
        $url = $shop->router->generate(slowly('run'), [], 0);
        $shop->router->getContext()->setHost('localhost');

        return $url;
    }),
    "the router's context" => static fn(Shop $shop) => forEachOf(['a.test', 'b.test'], static function ($host) use (
        $shop,
    ) {
        $previous = $shop->router->getContext();
        $shop->router->setContext(new RequestContext(host: $host));
        $url = $shop->router->generate(slowly('run'), [], 0);
        $shop->router->setContext($previous);

        return $url;
    }),
    'a lazy firewall' => static fn(Shop $shop) => [
        forEachOf([1, 2, 3], static fn() => $shop->security->getUser()?->getUserIdentifier()),
        $shop->security->getUser()?->getUserIdentifier(),
        $shop->journal->about('authenticated'),
    ],
    'another user' => static fn(Shop $shop) => together(
        static fn() => $asUser($shop, 'admin', static fn() => $shop->security->isGranted(slowly('EDIT'))),
        static fn() => slowly($shop->security->isGranted('EDIT')) || $shop->security->isGranted('EDIT'),
    ),
    'isGrantedForUser' => static fn(Shop $shop) => (
        $shop->security->getUser() === null
            ? []
            : together(
                static fn() => method_exists($shop->security, 'isGrantedForUser')
                    ? $shop->security->isGrantedForUser(new InMemoryUser('admin', null), 'EDIT')
                    : $asUser($shop, 'admin', static fn() => $shop->security->isGranted('EDIT')),
                static fn() => $shop->security->isGranted('EDIT'),
            )
    ),
    'violations' => static fn(Shop $shop) => forEachOf(['nobody', 'ann', 'other'], static fn($name) => array_map(
        static fn($violation) => $violation->getMessage(),
        [...$shop->validator->validate($name, new KnownCustomer())],
    )),
    'forms' => static fn(Shop $shop) => forEachOf(['one', 'two'], static function ($text) use ($shop) {
        $form = $shop
            ->forms
            ->createBuilder(FormType::class)
            ->add('a', options: ['constraints' => [new KnownCustomer()]])
            ->add('b')
            ->getForm();
        $form->submit(['a' => $text, 'b' => strtoupper($text)]);

        return (
            $shop->twig->render('form.txt.twig', ['form' => $form->createView()])
            . ' '
            . trim((string) $form->getErrors(true))
        );
    }),
    'the sandbox' => static fn(Shop $shop) => together(
        static fn() => $shop->twig->render('sandboxed.txt.twig', ['name' => 'quiet.txt.twig']),
        static fn() => $shop->twig->render('shout.txt.twig'),
    ),
    "Twig's time zone" => static fn(Shop $shop) => forEachOf([
        'Asia/Tokyo',
        'America/Lima',
    ], static function ($zone) use ($shop) {
        $shop->twig->getExtension(Twig\Extension\CoreExtension::class)->setTimezone($zone);

        return $shop->twig->createTemplate("{{ slowly(0)|date('H') }}")->render();
    }),
    'one cache key' => static fn(Shop $shop) => [
        forEachOf(['cache', 'cache', 'cacheTagged', 'cacheTagged'], static fn($pool) => $shop->{$pool}->get(
            Database::table($pool),
            static fn() => $shop->journal->lines[] = slowly('computed'),
        )),
        $shop->journal->about('computed'),
    ],
    'a cache key that fails' => static fn(Shop $shop) => together(
        static fn() => $shop->cache->get(Database::table('fails'), static fn() => throw new Failure(slowly('down'))),
        static fn() => $shop->cache->get(Database::table('fails'), static fn() => 'second'),
    ),
    'messages after the current one' => static fn(Shop $shop) => [
        forEachOf(['a', 'b', 'c'], static function ($name) use ($shop, $later) {
            $shop->bus->dispatch(new Order("{$name} order", static function () use ($shop, $later, $name) {
                $later($shop, slowly("{$name} receipt"));
                slowly($name) === 'b' && throw new Failure('declined');
            }));

            return $shop->journal->about($name . ' ');
        }),
        $shop->journal->about('b '),
    ],
    "messages of a handler's children" => static function (Shop $shop) use ($later) {
        $shop->bus->dispatch(new Order('x order', static fn() => together(
            static fn() => $shop->bus->dispatch(new Order('x part', static function () use ($shop, $later) {
                $later($shop, 'x dropped');
                throw new Failure(slowly('declined'));
            })),
            static fn() => $later($shop, 'x receipt'),
        )));

        return $shop->journal->about('x ');
    },
    'mail' => static function (Shop $shop) use ($smtp) {
        $outcomes = forEachOf(['de', 'reject', 'fr', 'en'], static fn($name) => $shop->mailer->send(
            (new TemplatedEmail())
                ->from('shop@example.test')
                ->to("{$name}@example.test")
                ->locale($name === 'reject' ? 'en' : $name)
                ->textTemplate('mail.txt.twig')
                ->context(['to' => $name]),
        ));
        $messages = array_map(static fn($it) => implode(',', $it['to']) . " {$it['body']}", $smtp->takeMessages());
        sort($messages);

        return [$outcomes, $messages, $smtp->takeErrors()];
    },
    'a deadline stays a deadline' => static fn(Shop $shop, $container) => forEachOf(
        [
            static fn($wait) => $shop->twig->createTemplate('{{ wait.__invoke() }}')->render(['wait' => $wait]),
            static fn($wait) => $shop->bus->dispatch(new Order('late', $wait)),
            static fn($wait) => $shop->bus->dispatch(new Order('early', static fn() => $shop->bus->dispatch(
                new Order('late', $wait),
                [new DispatchAfterCurrentBusStamp()],
            ))),
            static fn($wait) => (
                $container
                    ->get('http_kernel')
                    ->handle(new Request(attributes: ['_controller' => $wait]), HttpKernelInterface::SUB_REQUEST)
                    ->getContent() . throw new Failure('it went on')
            ),
        ],
        static fn($job) => (new Scheduler())->timeout(0.02, static fn() => $job(static fn() => sleep(60))),
    ),
    'HTTP' => static function (Shop $shop) {
        $server = new LoopbackServer();
        $count = IS_SERIAL ? 1 : 2;

        return forEachOf(
            ["/barrier/all/{$count}/one", '/status/404', '/redirect/echo/moved', "/barrier/all/{$count}/two"],
            static fn($path) => $shop->http->request('GET', $server->url($path))->getContent(),
        );
    },
];
