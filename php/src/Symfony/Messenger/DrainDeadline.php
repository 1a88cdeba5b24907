<?php

declare(strict_types=1);

namespace Scheduler\Symfony\Messenger;

use Error;

/** @internal Takes a slot out of its worker before the job that was cut can count as a failure. */
final class DrainDeadline extends Error {}
