--TEST--
WordPress on MariaDB: an unknown object cache is logged, and calls block
--SKIPIF--
<?php require __DIR__ . '/wordpress.inc'; skipWithoutWordPress(); ?>
--FILE--
<?php
require __DIR__ . '/wordpress.inc';

$overlap = <<<'PHP'
    runJobs(...jobs(['a', 'b'], fn ($name) => print($name . $wpdb->get_var('SELECT SLEEP(0.2)'))), ...[fn () => print('c')]);
    echo "\n";
    PHP;
echo inWordPress($overlap);
echo inWordPress('$wp_object_cache = new class ($wp_object_cache) {
        function __construct(private $cache) {}
        function __call($name, $arguments) { return $name === "get" ? $this->cache->get($arguments[0], $arguments[1]) : $this->cache->$name(...$arguments); }
    };
    runJobs(fn () => get_blog_option(2, "blogname"));' . $overlap, isNetwork: true);
?>
--EXPECTF--
c%s
%Sfiber_scheduler: the rules for WordPress 6 and 7 do not fit this version, so calls beneath WordPress block: the object cache has no $blog_prefix
a0b0c
