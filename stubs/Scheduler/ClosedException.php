<?php

declare(strict_types=1);

namespace Scheduler;

use RuntimeException;

/** The stream, channel or pool is closed. */
class ClosedException extends RuntimeException {}
