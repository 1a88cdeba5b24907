<?php

declare(strict_types=1);

require_once __DIR__ . '/ShopQueue.php';

return new ShopQueue();
