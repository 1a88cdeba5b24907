<?php

declare(strict_types=1);

require_once __DIR__ . '/Installation.php';

return new class() implements Page {
    private ?Installation $installation = null;

    public function obstacle(): ?string
    {
        return Installation::obstacle();
    }

    public function setUp(): string
    {
        $this->installation ??= new Installation(['mysql', 'pgsql']);
        $this->installation->select();
        $script = __DIR__ . '/app/public/index.php';
        // As a deployment does.
        foreach (['false', 'true'] as $package) {
            $code = 'require "' . __DIR__ . "/app/autoload.php\"; App\\cacheConfiguration({$package});";
            $options = ['-d', 'extension=' . getenv('FIBER_SCHEDULER_SO'), '-r', $code];
            passthru(implode(' ', array_map(escapeshellarg(...), [PHP_BINARY, ...$options])));
        }

        return $script;
    }
};
