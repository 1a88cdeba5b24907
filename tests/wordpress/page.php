<?php

declare(strict_types=1);

require_once __DIR__ . '/../support/page/Page.php';
require_once __DIR__ . '/Site.php';

return new class implements Page {
    private Site $site;

    public function obstacle(): ?string
    {
        return Site::obstacle();
    }

    public function setUp(): string
    {
        $this->site = new Site();
        $visits = getenv('SITE_DATABASE') . '.visits';
        connectMysqli()->query("CREATE TABLE {$visits} (id INT AUTO_INCREMENT PRIMARY KEY, token INT)");

        return __DIR__ . '/app/index.php';
    }
};
