<?php

declare(strict_types=1);

use App\Database;
use App\Kernel;

require_once __DIR__ . '/../support/page/Page.php';
require_once __DIR__ . '/support.php';

return new class implements Page {
    private ?Doctrine\DBAL\Connection $db = null;
    private string $prefix = '';

    public function obstacle(): ?string
    {
        return missingPart(...SYMFONY_PARTS);
    }

    public function setUp(): string
    {
        loadParts(...SYMFONY_PARTS);
        configureShop();
        $this->prefix = getenv('SHOP_PREFIX');
        Database::create($this->db = Database::connect());
        // The benchmarks' runner has no extension, so there the first request builds the bundle's container.
        foreach (extension_loaded('fiber_scheduler') ? [true, false] : [false] as $hasPackage) {
            (new Kernel($hasPackage))->boot();
            restore_exception_handler();
        }

        return __DIR__ . '/app/index.php';
    }

    public function __destruct()
    {
        putenv("SHOP_PREFIX={$this->prefix}");
        $this->db === null || Database::drop($this->db);
    }
};
