--TEST--
Laravel: tasks in a PHPUnit test with RefreshDatabase (MySQL, PostgreSQL)
--SKIPIF--
<?php require __DIR__ . '/skip.php'; is_file('/usr/share/php/PHPUnit/Autoload.php') || exit('skip PHPUnit is missing'); ?>
--INI--
opcache.enable_cli=1
opcache.file_update_protection=0
--FILE--
<?php

use App\Note;
use Illuminate\Contracts\Console\Kernel;
use Illuminate\Foundation\Testing\{RefreshDatabase, RefreshDatabaseState, TestCase};
use Illuminate\Support\Facades\DB;

require __DIR__ . '/runs.php';
require 'PHPUnit/Autoload.php';
install('mysql', 'pgsql', 'sqlite');

final class NotesTest extends TestCase
{
    use RefreshDatabase;

    public function createApplication()
    {
        $app = App\createApplication(str_ends_with(base_path(), 'package'));
        $app->make(Kernel::class)->bootstrap();
        return $app;
    }

    public function exercise(Closure $run): array
    {
        RefreshDatabaseState::$migrated = true;
        $this->setUp();
        $committed = new ArrayObject();
        Note::create(['text' => 'fixture']);
        $write = fn (string $text) => DB::transaction(function () use ($text, $committed) {
            Note::create(['text' => $text]);
            DB::afterCommit(fn () => $committed[] = $text);
            wait();
            return $text === 'b' ? throw new Exception('b') : Note::where('text', 'fixture')->count();
        });
        $seen = [$run(jobsFor(['a', 'b', 'c'], $write)), sorted($committed), sorted(Note::pluck('text'))];
        $this->callBeforeApplicationDestroyedCallbacks();
        return [...$seen, Note::count()];
    }
}

foreach (['mysql', 'pgsql', 'sqlite'] as $driver) {
    compare("two tests on {$driver}", function (Closure $run) {
        $first = (new NotesTest('exercise'))->exercise($run);
        return [$first, (new NotesTest('exercise'))->exercise($run) === $first];
    }, $driver);
}
?>
--EXPECT--
two tests on mysql: [[[1,"Exception: b",1],["a","c"],["a","c","fixture"],0],true]
two tests on pgsql: [[[1,"Exception: b",1],["a","c"],["a","c","fixture"],0],true]
two tests on sqlite: [[[1,"Exception: b",1],["a","c"],["a","c","fixture"],0],true]
