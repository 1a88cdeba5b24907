<?php

declare(strict_types=1);

namespace Scheduler\Rules\Doctrine;

use Doctrine\DBAL\Connection;
use Doctrine\DBAL\Connections\PrimaryReadReplicaConnection;
use Doctrine\ORM;
use Scheduler\Isolation;
use Scheduler\Rules\Call;
use Scheduler\Rules\Framework;
use Scheduler\Rules\Rules;
use Scheduler\Rules\Selection;

final class Doctrine implements Framework
{
    /** What these rules keep in order by turns, and a registry that any task may fill. */
    private const SHARED = [
        'Doctrine\ORM\UnitOfWork::*',
        'Doctrine\ORM\PersistentCollection::*',
        'Doctrine\Common\Collections\AbstractLazyCollection::*',
        'Doctrine\DBAL\Types\TypeRegistry::*',
    ];

    public function versions(): string
    {
        return 'DBAL 3 and 4, ORM 2 and 3';
    }

    public function code(): array
    {
        return ['Doctrine\*'];
    }

    public function define(Rules $rules): void
    {
        $this->connections($rules);
        $this->entityManager($rules);
        $this->loading($rules);
        $this->filters($rules);
    }

    private function connections(Rules $rules): void
    {
        $rules
            ->class(Connection::class)
            ->uses('_conn')
            ->instances('transactionNestingLevel', 'isRollbackOnly', 'transactionIsolationLevel')
            ->created(static fn(object $connection) => Transactions::of($connection))
            ->loaded(static fn() => Transactions::watchTasks())
            ->loaded(static fn() => Isolation::ignoreRaces(...self::SHARED))
            ->around('connect', $connect = static fn(Call $it) => Transactions::of($it->object)->connect($it))
            ->around('?getWrappedConnection', $connect)
            ->around('executeQuery', $survive = static fn(Call $it) => CutConnections::survive($it))
            ->around('executeStatement', $survive)
            ->around('prepare', $survive)
            ->around('beginTransaction', static fn(Call $it) => CutConnections::survive($it, isBegin: true))
            ->around('rollBack', static fn(Call $it) => CutConnections::rollBack($it))
            ->around('beginTransaction', static fn(Call $it) => Transactions::of($it->object)->begin($it))
            ->around('commit', static fn(Call $it) => Transactions::of($it->object)->commit($it))
            ->around('rollBack', static fn(Call $it) => Transactions::of($it->object)->rollBack($it))
            ->around('close', $track = static fn(Call $it) => Transactions::of($it->object)->track($it))
            ->around('setRollbackOnly', $track)
            ->around('isRollbackOnly', $track)
            ->around('isTransactionActive', $track)
            ->around('getTransactionNestingLevel', $track);
        $rules->class(PrimaryReadReplicaConnection::class)->around('connect', $connect)->lock('performConnect');
    }

    private function entityManager(Rules $rules): void
    {
        $turns = static fn(Call $call): EntityTurns => EntityTurns::of($call->object->getUnitOfWork());
        $rules
            ->class(ORM\EntityManager::class)
            ->before('find', static fn(Call $call) => $turns($call)->enter())
            ->after('getReference', static fn(Call $call, ?object $it) => $turns($call)
                ->participants
                ->me()
                ->obtain($it))
            ->around('persist', $schedule = static fn(Call $call) => $turns($call)->work($call->proceed(...)))
            ->around('remove', $schedule)
            ->around('refresh', $forget = static fn(Call $call) => (new Forgetting($turns($call)))->forget($call))
            ->around('?detach', $forget)
            ->around('flush', static fn(Call $call) => (new Flushing($turns($call)))->flush($call))
            ->around('clear', static fn(Call $call) => (new Forgetting($turns($call)))->clear($call))
            ->around('close', static fn(Call $call) => (new Forgetting($turns($call)))->close($call));

        $obtain = static fn(Call $call, mixed $entity) => EntityTurns::of($call->object)->participants->me()->obtain(
            $entity,
        );
        $rules
            ->class(ORM\UnitOfWork::class)
            ->uses('em', 'identityMap', 'entityStates', 'originalEntityData', 'readOnlyObjects')
            ->uses('entityInsertions', 'entityDeletions', 'orphanRemovals', 'collectionDeletions')
            ->uses('scheduledForSynchronization')
            ->created(static fn(object $unitOfWork) => EntityTurns::of($unitOfWork))
            ->around('createEntity', static fn(Call $call) => EntityTurns::of($call->object)->createEntity($call))
            ->after('tryGetById', $obtain)
            ->after(
                'scheduleForInsert',
                $scheduled = static fn(Call $call) => EntityTurns::of($call->object)->noteChange($call->argument(0)),
            )
            ->after('scheduleForDelete', $scheduled)
            ->after('scheduleOrphanRemoval', $scheduled);
    }

    private function loading(Rules $rules): void
    {
        $enter = static fn(Call $call) => EntityTurns::of(Loading::unitOfWork($call->object))->enter();
        $rules
            ->class(ORM\AbstractQuery::class)
            ->uses('em|_em')
            ->before('execute', $enter)
            ->before('toIterable', $enter);
        $rules
            ->class(ORM\Persisters\Entity\BasicEntityPersister::class)
            ->uses('em')
            ->instances('currentPersisterContext')
            ->before('switchPersisterContext', $enter)
            ->around('loadById', static fn(Call $call) => Loading::entity($call));
        $rules
            ->class(ORM\Internal\Hydration\AbstractHydrator::class)
            ->uses('em|_em')
            ->around('hydrateAll', static fn(Call $call) => Loading::hydrate($call));
        $rules
            ->class(ORM\PersistentCollection::class)
            ->uses('em')
            ->around('initialize', static fn(Call $call) => Loading::collection($call))
            ->around('add|doAdd', $change = static fn(Call $call) => Loading::changeCollection($call))
            ->around('clear', $change)
            ->before('changed', static fn(Call $call) => Loading::turns($call)?->noteChange($call->object->getOwner()));
    }

    private function filters(Rules $rules): void
    {
        $state = ['enabledFilters', 'filterHash', 'filtersState'];
        $rules
            ->class(ORM\Query\FilterCollection::class)
            ->uses(...$state)
            ->before('enable', $select = Selection::of('suspendedFilters', ...$state))
            ->before('disable', $select)
            ->before('?suspend', $select)
            ->before('?restore', $select)
            ->before('setFiltersStateDirty', $select);
        $rules
            ->class(ORM\Query\Filter\SQLFilter::class)
            ->uses('parameters')
            ->before('setParameter', $select = Selection::of('parameters'))
            ->before('?setParameterList', $select);
    }
}
