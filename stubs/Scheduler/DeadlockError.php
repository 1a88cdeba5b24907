<?php

declare(strict_types=1);

namespace Scheduler;

use Error;

/** Nothing can ever end the wait that drives the loop. Names each stuck task, its spawn site and its wait. */
class DeadlockError extends Error {}
