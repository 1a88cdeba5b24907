<?php

declare(strict_types=1);

require_once __DIR__ . '/../support/databases.php';

/** A copy of an installed WordPress, which the PHPs that this one starts will load. It ends with this object. */
final class Site
{
    private const TEMPLATE = 'wordpress';
    private const GREETINGS = ['de_DE' => 'Hallo', 'fr_FR' => 'Bonjour'];

    private readonly mysqli $server;
    private readonly string $name;

    public static function obstacle(): ?string
    {
        return match (true) {
            !extension_loaded('mysqli') => 'needs mysqli',
            getenv('TEST_WORDPRESS') === false
                => "needs Debian's package of WordPress, or its folder in TEST_WORDPRESS",
            default => null,
        };
    }

    public function __construct(bool $isNetwork = false)
    {
        $this->server = connectMysqli();
        $this->name = uniqueName();
        mkdir($this->languages());
        putenv("SITE_LANGUAGES={$this->languages()}");
        $this->installOnce();
        $this->server->query("SET sql_mode = ''");
        $this->server->query("CREATE DATABASE {$this->name}");
        foreach ($this->server->query('SHOW TABLES FROM ' . self::TEMPLATE)->fetch_all() as [$table]) {
            if ($isNetwork || preg_match('/^wp_\d/', $table) !== 1) {
                [$copy, $original] = ["{$this->name}.{$table}", self::TEMPLATE . ".{$table}"];
                $this->server->query("CREATE TABLE {$copy} LIKE {$original}");
                $this->server->query("INSERT INTO {$copy} SELECT * FROM {$original}");
            }
        }
        foreach (self::GREETINGS as $locale => $greeting) {
            // An MO file with one message: a header, the two strings' lengths and offsets, and the strings.
            $header = pack('V*', 0x9504_12de, 0, 1, 28, 36, 0, 44, 5, 44, strlen($greeting), 50);
            file_put_contents("{$this->languages()}/{$locale}.mo", "{$header}Hello\0{$greeting}\0");
        }
        self::choose($this->name, $isNetwork);
    }

    public function __destruct()
    {
        $this->server->query("DROP DATABASE IF EXISTS {$this->name}");
        array_map(unlink(...), glob("{$this->languages()}/*"));
        rmdir($this->languages());
    }

    private function languages(): string
    {
        return sys_get_temp_dir() . "/{$this->name}";
    }

    private static function choose(string $database, bool $isNetwork): void
    {
        putenv("SITE_DATABASE={$database}");
        putenv('SITE_IS_NETWORK=' . (int) $isNetwork);
    }

    /** Tests that run at once share the server. */
    private function installOnce(): void
    {
        $template = self::TEMPLATE;
        $this->server->query("DO GET_LOCK('{$template}', 600)");
        if ($this->server->query("SHOW DATABASES LIKE '{$template}_ready'")->num_rows === 0) {
            $this->server->query("CREATE OR REPLACE DATABASE {$template}");
            foreach ([false, true] as $isNetwork) {
                self::choose($template, $isNetwork);
                [$output, $status] = [[], 0];
                exec(
                    escapeshellarg(PHP_BINARY) . ' ' . escapeshellarg(__DIR__ . '/app/install.php') . ' 2>&1',
                    $output,
                    $status,
                );
                if ($status !== 0 || $output !== []) {
                    throw new RuntimeException("WordPress did not install:\n" . implode("\n", $output));
                }
            }
            $this->server->query("CREATE DATABASE {$template}_ready");
        }
        $this->server->query("DO RELEASE_LOCK('{$template}')");
    }
}
