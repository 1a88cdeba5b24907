<?php

declare(strict_types=1);

namespace Scheduler;

use RuntimeException;

/** A deadline passed. */
class TimeoutException extends RuntimeException {}
