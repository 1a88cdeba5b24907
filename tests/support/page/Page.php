<?php

declare(strict_types=1);

/**
 * A framework's page of about a dozen parts, for PageRunner and the benchmark. tests/FRAMEWORK/page.php returns one.
 *
 * Its front controller boots the framework, with the package or without as PageRequest says, and answers with
 * PageRequest::respond().
 */
interface Page
{
    /** Why it cannot run here, if it cannot. */
    public function obstacle(): ?string;

    /**
     * Makes the tables and files that the page needs. What it sets with putenv() reaches the workers.
     *
     * @return string The path of the front controller.
     */
    public function setUp(): string;
}
