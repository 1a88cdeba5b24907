<?php

declare(strict_types=1);

namespace Composer;

/** Symfony asks Composer which packages are only for development. Debian's come without Composer. */
final class InstalledVersions
{
    public static function isInstalled(string $package, bool $includeDevRequirements = true): bool
    {
        return false;
    }
}
