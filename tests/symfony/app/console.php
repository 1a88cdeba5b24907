<?php

declare(strict_types=1);

// bin/console of the application with queues. It has the package if PHP has the extension.

use App\Worker\QueueKernel;
use Symfony\Bundle\FrameworkBundle\Console\Application;

require __DIR__ . '/autoload.php';
loadParts(...WORKER_PARTS);

exit((new Application(new QueueKernel(extension_loaded('fiber_scheduler'), (bool) getenv('SHOP_DEBUG'))))->run());
