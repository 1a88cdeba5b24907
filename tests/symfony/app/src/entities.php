<?php

declare(strict_types=1);

namespace App\Entity;

use Doctrine\Common\Collections\ArrayCollection;
use Doctrine\Common\Collections\Collection;
use Doctrine\ORM\Mapping as ORM;
use Doctrine\ORM\Mapping\ClassMetadata;
use Doctrine\ORM\Query\Filter\SQLFilter;

#[ORM\Entity]
class Customer
{
    #[ORM\Id, ORM\Column, ORM\GeneratedValue('IDENTITY')]
    private ?int $id = null;

    #[ORM\Embedded(Wallet::class, columnPrefix: false)]
    private Wallet $wallet;

    #[ORM\OneToMany(targetEntity: Purchase::class, mappedBy: 'customer', cascade: ['persist'])]
    private Collection $purchases;

    public function __construct(
        #[ORM\Column(unique: true)]
        private string $name,
        #[ORM\Column]
        private string $city = 'none',
    ) {
        $this->wallet = new Wallet();
        $this->purchases = new ArrayCollection();
    }

    public function getId(): ?int
    {
        return $this->id;
    }

    public function name(): string
    {
        return $this->name;
    }

    public function rename(string $name): void
    {
        $this->name = $name;
    }

    public function move(string $city): void
    {
        $this->city = $city;
    }

    public function grant(int $credit): void
    {
        $this->wallet->credit += $credit;
    }

    public function buy(string $item): void
    {
        $this->purchases->add(new Purchase($this, $item));
    }

    /** @return list<string> */
    public function items(): array
    {
        $items = array_map(static fn(Purchase $purchase): string => $purchase->item(), $this->purchases->getValues());
        sort($items);

        return $items;
    }
}

#[ORM\Embeddable]
class Wallet
{
    #[ORM\Column]
    public int $credit = 0;
}

#[ORM\Entity]
class Purchase
{
    #[ORM\Id, ORM\Column, ORM\GeneratedValue('IDENTITY')]
    private ?int $id = null;

    public function __construct(
        #[ORM\ManyToOne(inversedBy: 'purchases')]
        private Customer $customer,
        #[ORM\Column]
        private string $item,
    ) {}

    public function customer(): Customer
    {
        return $this->customer;
    }

    public function item(): string
    {
        return $this->item;
    }
}

final class CityFilter extends SQLFilter
{
    public function addFilterConstraint(ClassMetadata $targetEntity, $targetTableAlias): string
    {
        return $targetEntity->hasField('city') ? "{$targetTableAlias}.city = {$this->getParameter('city')}" : '';
    }
}
