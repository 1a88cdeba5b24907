<?php

declare(strict_types=1);

namespace App;

use Doctrine\DBAL\Connection;
use Symfony\Component\HttpFoundation\Request;
use Symfony\Component\HttpFoundation\Response;
use Symfony\Component\Messenger\Attribute\AsMessageHandler;
use Symfony\Component\Security\Core\Authentication\Token\TokenInterface;
use Symfony\Component\Security\Core\Authorization\Voter\VoterInterface;
use Symfony\Component\Security\Core\Exception\AuthenticationException;
use Symfony\Component\Security\Core\User\InMemoryUser;
use Symfony\Component\Security\Http\Authenticator\AbstractAuthenticator;
use Symfony\Component\Security\Http\Authenticator\Passport\Badge\UserBadge;
use Symfony\Component\Security\Http\Authenticator\Passport\Passport;
use Symfony\Component\Security\Http\Authenticator\Passport\SelfValidatingPassport;
use Symfony\Component\Validator\Constraint;
use Symfony\Component\Validator\ConstraintValidator;
use Twig\Extension\AbstractExtension;
use Twig\TwigFunction;

/** Stands for any call that waits. */
function slowly(mixed $result = ''): mixed
{
    usleep(1000);

    return $result;
}

final class Journal
{
    /** @var list<string> */
    public array $lines = [];

    /** @return list<string> Those that start so, in their order. */
    public function about(string $prefix): array
    {
        return array_values(array_filter($this->lines, static fn(string $line): bool => str_starts_with(
            $line,
            $prefix,
        )));
    }
}

final class Credentials
{
    public function __construct(Journal $journal)
    {
        $journal->lines[] = slowly('built Credentials');
    }
}

class PrivateClient
{
    protected const KIND = 'private';

    public string $region = 'default';

    public function __construct(Journal $journal)
    {
        $journal->lines[] = slowly('built ' . static::KIND);
        $this->region = 'configured';
    }
}

class LazyClient extends PrivateClient
{
    protected const KIND = 'lazy';
}

final class PublicClient extends PrivateClient
{
    protected const KIND = 'public';

    public ?Credentials $token = null;

    public function setToken(Credentials $token): void
    {
        $this->token = slowly($token);
    }
}

final class Authenticator extends AbstractAuthenticator
{
    public function __construct(
        private readonly Journal $journal,
    ) {}

    /** Null lets the firewall wait until the user is asked for. */
    public function supports(Request $request): ?bool
    {
        return null;
    }

    public function authenticate(Request $request): Passport
    {
        $this->journal->lines[] = 'authenticated';

        return new SelfValidatingPassport(new UserBadge('guest', static fn() => slowly(
            new InMemoryUser('guest', null, ['ROLE_USER']),
        )));
    }

    public function onAuthenticationSuccess(Request $request, TokenInterface $token, string $firewallName): ?Response
    {
        return null;
    }

    public function onAuthenticationFailure(Request $request, AuthenticationException $exception): ?Response
    {
        return null;
    }
}

final class AdminVoter implements VoterInterface
{
    public function vote(TokenInterface $token, mixed $subject, array $attributes, mixed $vote = null): int
    {
        return slowly($token->getUserIdentifier()) === 'admin' ? self::ACCESS_GRANTED : self::ACCESS_DENIED;
    }
}

final class KnownCustomer extends Constraint {}

final class KnownCustomerValidator extends ConstraintValidator
{
    public function __construct(
        private readonly Connection $db,
    ) {}

    public function validate(mixed $value, Constraint $constraint): void
    {
        if ($this->db->fetchOne('SELECT id FROM ' . Database::table('customer') . ' WHERE name = ?', [slowly(
            $value,
        )]) === false) {
            $this->context->addViolation("{$value} is unknown");
        }
    }
}

final class Order
{
    public function __construct(
        public readonly string $name,
        public readonly ?\Closure $work = null,
    ) {}
}

#[AsMessageHandler]
final class OrderHandler
{
    public function __construct(
        private readonly Journal $journal,
    ) {}

    public function __invoke(Order $order): void
    {
        $order->work?->__invoke();
        $this->journal->lines[] = $order->name;
    }
}

final class SlowExtension extends AbstractExtension
{
    public function getFunctions(): array
    {
        return [new TwigFunction('slowly', slowly(...))];
    }
}
