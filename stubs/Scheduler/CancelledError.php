<?php

declare(strict_types=1);

namespace Scheduler;

use Error;

/** Thrown at a cancelled task's wait. It is an Error so that it passes through catch (Exception). */
class CancelledError extends Error {}
