<?php

declare(strict_types=1);

namespace Scheduler\Rules;

use Error;

/** The library is not as a rule expects. It is logged, calls beneath the library block, and the program goes on. */
final class Mismatch extends Error {}
