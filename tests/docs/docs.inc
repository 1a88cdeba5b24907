<?php

declare(strict_types=1);

require_once __DIR__ . '/../support/core.php';

const PROJECT_ROOT = __DIR__ . '/../..';

/** @return array<string, string> Each page's text, by its path from the project's root. */
function pages(): array
{
    $pages = [];
    foreach ([...glob(PROJECT_ROOT . '/*.md'), ...glob(PROJECT_ROOT . '/docs/*.md')] as $path) {
        $pages[substr($path, strlen(PROJECT_ROOT) + 1)] = file_get_contents($path);
    }

    return $pages;
}

/**
 * The PHP blocks that start with an opening tag. One followed by "Output:" and a text block must print that text.
 *
 * @return Generator<string, array{string, ?string}> Code and expected output, by "page:line".
 */
function programs(): Generator
{
    foreach (pages() as $path => $text) {
        $pattern = '/^```php\n(<\?php.*?)^```\n(?:\s*Output:\s*^```text\n(.*?)^```)?/ms';
        preg_match_all($pattern, $text, $blocks, PREG_SET_ORDER | PREG_OFFSET_CAPTURE);
        foreach ($blocks as $block) {
            $line = substr_count($text, "\n", 0, $block[1][1]) + 1;
            yield "{$path}:{$line}" => [$block[1][0], $block[2][0] ?? null];
        }
    }
}

function needsRevolt(string $code): bool
{
    return str_contains($code, 'Revolt\\');
}

/** Runs a program in a folder of its own, whose vendor/autoload.php loads the packages. Returns what is wrong with it. */
function faultOf(string $code, ?string $expected): ?string
{
    if (preg_match('~\b(?:https?|tcp|tls|ssl|udp)://(?!127\.0\.0\.1\b|localhost\b)[a-z0-9[]~i', $code) === 1) {
        return 'names a host that is not loopback';
    }

    $folder = sys_get_temp_dir() . '/docs' . bin2hex(random_bytes(4));
    mkdir("{$folder}/vendor", recursive: true);
    $revolt = var_export(__DIR__ . '/../revolt/revolt.inc', true);
    $toolkit = var_export(__DIR__ . '/../toolkit/toolkit.inc', true);
    file_put_contents("{$folder}/vendor/autoload.php", needsRevolt($code) ? "<?php require {$revolt}; loadRevolt();" : "<?php require {$toolkit};");
    file_put_contents("{$folder}/program.php", $code);
    touch("{$folder}/log");

    $arguments = ['-d', 'log_errors=1', '-d', "error_log={$folder}/log", 'program.php'];
    if (str_contains($code, 'Isolation::races(')) {
        array_unshift($arguments, '-d', 'fiber_scheduler.races=1');
    }
    [$process, $stdout] = startPhp($arguments, folder: $folder);
    $output = stream_get_contents($stdout);
    $status = proc_close($process);
    $log = file_get_contents("{$folder}/log");

    array_map(unlink(...), array_filter(glob("{$folder}/{,vendor/}*", GLOB_BRACE), is_file(...)));
    array_map(rmdir(...), ["{$folder}/vendor", $folder]);

    return match (true) {
        $status !== 0 => "exits with {$status}:\n{$output}",
        $log !== '' => "logs:\n{$log}",
        $expected !== null && $output !== $expected => "prints:\n{$output}",
        default => null,
    };
}

/** @param Closure(string): bool $chosen */
function checkPrograms(Closure $chosen): void
{
    $count = 0;
    foreach (programs() as $place => [$code, $expected]) {
        if ($chosen($code)) {
            $count++;
            $fault = faultOf($code, $expected);
            echo $fault === null ? '' : "{$place} {$fault}\n";
        }
    }
    show('found programs', $count > 0);
}
