<?php

declare(strict_types=1);

use Illuminate\Contracts\Http\Kernel;
use Illuminate\Http\Request;

require __DIR__ . '/../autoload.php';
require __DIR__ . '/../../../support/page/PageRequest.php';

$kernel = App\createApplication((new PageRequest())->hasPackage)->make(Kernel::class);
$response = $kernel->handle($request = Request::capture())->send();
$kernel->terminate($request, $response);
