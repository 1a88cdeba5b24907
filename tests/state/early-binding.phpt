--TEST--
An error handler does not park while opcache links an included file's classes
--EXTENSIONS--
opcache
--INI--
opcache.enable_cli=1
opcache.file_update_protection=0
--FILE--
<?php
require __DIR__ . '/../support/core.php';

require temporaryFile('<?php class Base extends ArrayObject {}');
$file = temporaryFile('<?php class Child extends Base { public function count() { return 0; } }');
set_error_handler(fn () => usleep(1000));
$load = function () use ($file) {
    require_once $file;

    return (new Child())::class;
};
show('classes', (new Scheduler())->all([$load, $load]));
?>
--EXPECT--
classes: ["Child", "Child"]
