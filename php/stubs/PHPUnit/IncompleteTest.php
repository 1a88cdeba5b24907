<?php

// Declares what php/src uses of PHPUnit, for the analyser. Never loaded.

declare(strict_types=1);

namespace PHPUnit\Framework;

interface IncompleteTest extends \Throwable {}
