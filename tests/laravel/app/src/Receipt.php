<?php

declare(strict_types=1);

namespace App;

use Illuminate\Mail\Mailable;

final class Receipt extends Mailable
{
    public function __construct(
        public readonly string $customer,
        public readonly int $userId = 1,
    ) {}

    public function build(): self
    {
        return $this->subject(__('Hello') . " {$this->customer}")->markdown('receipt');
    }
}
