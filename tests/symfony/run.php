<?php

declare(strict_types=1);

// Runs one file of scenarios, in one of the ways that compareScenarios() names. Each scenario has a new kernel and
// request, or, in a file whose name starts with "doctrine", only a new entity manager.

use App\Database;
use App\Kernel;
use Scheduler\Symfony\Doctrine\PoolMiddleware;
use Symfony\Component\HttpFoundation\Request;

require __DIR__ . '/support.php';
require __DIR__ . '/../support/LoopbackServer.php';
require __DIR__ . '/../support/SmtpServer.php';

[, $name, $way] = $argv;
define('IS_SERIAL', $way === 'serial');
define('HAS_PACKAGE', str_contains($way, 'package'));

/** Runs the jobs, and gives what each returned or threw. */
function together(Closure ...$jobs): array
{
    $caught = static fn(Closure $job): Closure => static function () use ($job): mixed {
        try {
            return $job();
        } catch (Throwable $error) {
            return 'throws ' . describe($error) . (getenv('TEST_VERBOSE') ? " {$error}" : '');
        }
    };
    $jobs = array_map($caught, $jobs);

    return IS_SERIAL ? array_map(static fn(Closure $job): mixed => $job(), $jobs) : (new Scheduler())->all($jobs, 20.0);
}

function forEachOf(array $values, Closure $job): array
{
    return together(...array_map(static fn(mixed $value): Closure => static fn(): mixed => $job($value), $values));
}

function callerState(App\Shop $shop): array
{
    return [
        $shop->requests->getCurrentRequest()->getPathInfo(),
        $shop->locales->getLocale(),
        $shop->translator->getLocale(),
        $shop->router->generate('product', ['name' => 'x'], 0),
        $shop->security->getUser()?->getUserIdentifier(),
        Request::getTrustedProxies(),
        $shop->db->getTransactionNestingLevel(),
    ];
}

function inRequest(Closure $scenario, bool $debug): void
{
    $kernel = new Kernel(HAS_PACKAGE, $debug);
    $request = Request::create('/run');
    $request->attributes->set('action', static function (App\Shop $shop) use ($scenario, $kernel): string {
        $outcome = describe($scenario($shop, $kernel->getContainer()));
        $state = callerState($shop);

        return $state === ['/run', 'en', 'en', 'http://localhost/en/product/x', 'guest', [], 0]
            ? $outcome
            : "{$outcome}, and the caller is left with " . describe($state);
    });
    $response = $kernel->handle($request, catch: false);
    $kernel->terminate($request, $response);
    $kernel->shutdown();
    echo $response->getContent(), "\n";
}

$isAlone = str_starts_with($name, 'doctrine');
loadParts(...$isAlone ? ['Doctrine/ORM'] : SYMFONY_PARTS);
$observer = Database::connect();
Database::create($observer);
$smtp = $isAlone ? null : new SmtpServer(replyDelay: 1);
putenv("SHOP_SMTP={$smtp?->dsn()}");

foreach (require __DIR__ . "/scenarios/{$name}.php" as $label => $scenario) {
    if (!str_contains($label, (string) getenv('TEST_SCENARIO'))) {
        continue;
    }
    echo "{$label}: ";
    if ($isAlone) {
        $db = Database::connect(HAS_PACKAGE ? [new PoolMiddleware(4)] : []);
        echo describe($scenario(Database::entityManager($db), $db)), ' => ', Database::customers($observer);
        echo $db->isTransactionActive() ? ', and the caller is left in a transaction' : '', "\n";
        $db->close();
        Database::fill($observer);
    } else {
        inRequest($scenario, str_contains($way, 'debug'));
    }
}
Database::drop($observer);
