<?php

declare(strict_types=1);

namespace App;

/** A scoped service. */
final class Basket
{
    public array $items = [];
}
