--TEST--
A task's relative paths mean its own directory, for the stat cache and opcache too
--INI--
opcache.enable_cli=1
opcache.file_update_protection=0
include_path=.
--FILE--
<?php
require __DIR__ . '/settings.inc';

$scheduler = new Scheduler();
$root = realpath(temporaryFile()) . '.d';
$names = range(1, 80);
foreach ($names as $name) {
    mkdir("$root/$name", recursive: true);
    file_put_contents("$root/$name/name.php", "<?php return $name;" . str_repeat(' ', $name));
}
chdir($root);
$descriptors = fn () => count(scandir('/proc/self/fd'));
$scheduler->all([pause(...)]);
$open = $descriptors();

$visit = fn (int $name) => function () use ($name, $root) {
    chdir((string) $name);
    for ($round = 0, $isRight = true; $round < 3; $round++) {
        pause();
        $isRight = $isRight && filesize('name.php') === strlen("<?php return $name;") + $name && (require 'name.php') === $name;
    }
    chdir($root);
    return $isRight;
};
show('more tasks than descriptors are kept', array_unique($scheduler->all(array_map($visit, $names))));
show('descriptors left', $descriptors() - $open);

show('a command starts there', $scheduler->all([
    fn () => [chdir('1'), pause(), basename(exec('pwd -P')), chdir('..')][2],
    fn () => [chdir('2'), pause(), basename(exec('pwd -P')), chdir('..')][2],
]));
show('renamed meanwhile', $scheduler->all([
    fn () => [chdir('1'), pause(2), basename(getcwd()), chdir('..')][2],
    fn () => rename('1', 'moved'),
]));
show('removed meanwhile', $scheduler->all([
    fn () => [chdir('2'), pause(2), is_file('moved/name.php'), chdir($root)][2],
    fn () => unlink('2/name.php') && rmdir('2'),
]));
show('back', getcwd() === $root);

array_map(unlink(...), glob("$root/*/name.php"));
array_map(rmdir(...), [...glob("$root/*"), $root]);
?>
--EXPECT--
more tasks than descriptors are kept: [true]
descriptors left: 0
a command starts there: ["1", "2"]
renamed meanwhile: ["moved", true]
removed meanwhile: [false, true]
back: true
