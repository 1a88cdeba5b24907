<?php

declare(strict_types=1);

// The front controller of a page of twelve parts.

use App\Database;
use App\Entity\Customer;
use App\Entity\Purchase;
use App\Kernel;
use App\KnownCustomer;
use App\Shop;
use Symfony\Bridge\Twig\Mime\TemplatedEmail;
use Symfony\Component\HttpFoundation\Request;

require __DIR__ . '/autoload.php';
require __DIR__ . '/../../support/page/PageRequest.php';
loadParts(...SYMFONY_PARTS);

$page = new PageRequest();
$_SERVER['SHOP_SMTP'] = "smtp://127.0.0.1:{$page->smtpPort}";

$action = static function (Shop $shop) use ($page): string {
    [$token, $id] = [$page->token, ($page->token % 3) + 1];
    [$name, $items] = [1 => ['ann', ['ink', 'pen']], ['bob', ['cup']], ['cy', ['hat']]][$id];
    [$customers, $slow] = [Database::table('customer'), Database::sleep($page->delay)];
    $query = static fn(string $tag) => $shop->db->fetchOne(
        "SELECT CONCAT(name, ?) FROM {$customers} WHERE id = ? AND {$slow}",
        [$tag, $id],
    );

    foreach (['account', 'offers', 'history'] as $part) {
        $page->part($part, "{$name}{$part}{$token}", static fn() => $query("{$part}{$token}"));
    }
    $page->part('transaction', "{$name}t{$token}", static fn() => $shop->db->transactional(static fn() => $query(
        "t{$token}",
    )));
    $page->part('purchases', $items, static fn() => $shop->em->find(Customer::class, $id)->items());
    $page->part('buyer', $name, static fn() => $shop
        ->em
        ->getRepository(Purchase::class)
        ->findOneBy(['item' => $items[0]])
        ->customer()
        ->name());
    $page->part('violations', ["x{$token} is unknown"], static fn() => array_map(
        static fn($violation) => $violation->getMessage(),
        [...$shop->validator->validate("x{$token}", new KnownCustomer())],
    ));
    foreach (['menu', 'rates'] as $key) {
        $page->part($key, "{$key}{$id}", static fn() => $shop->cache->get(
            Database::table("{$key}{$id}"),
            static fn() => "{$key}{$id}",
        ));
    }
    foreach (['reviews', 'stock'] as $part) {
        $page->part($part, "{$part}{$token}", static fn() => $shop
            ->http
            ->request('GET', $page->url("{$part}{$token}"))
            ->getContent());
    }
    $page->mail('receipt', static fn(string $to) => $shop->mailer->send((new TemplatedEmail())
        ->from('shop@example.test')
        ->to($to)
        ->subject($to)
        ->locale('de')
        ->textTemplate('mail.txt.twig')
        ->context(['to' => $to])));

    return $page->respond(static fn(): array => array_keys(array_filter([
        'the locale has changed' => $shop->translator->getLocale() !== 'en',
        'a transaction is open' => $shop->db->isTransactionActive(),
        'the connection gives another row' => $shop->db->fetchOne('SELECT ?', ["after{$token}"]) !== "after{$token}",
        'the entity manager gives another row' => $shop->em->find(Customer::class, $id)->items() !== $items,
    ])));
};

$kernel = new Kernel($page->hasPackage);
$request = Request::create('/run');
$request->attributes->set('action', $action);
$response = $kernel->handle($request, catch: false);
$response->send();
$kernel->terminate($request, $response);
