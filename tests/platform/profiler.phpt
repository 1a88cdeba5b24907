--TEST--
A tool that rewrites our slots after start-up still sees the calls, and they still park
--EXTENSIONS--
ffi
--SKIPIF--
<?php
require __DIR__ . '/support/platform.php';
skipWithoutCommand('cc');
?>
--FILE--
<?php
require __DIR__ . '/support/platform.php';

putenv('PROFILER=' . compiledLibrary('neighbour'));
foreach (['its hooks call libc', 'its hooks call what they replaced'] as $chains => $label) {
    section($label);
    showPhpRun('require ' . var_export(__DIR__ . '/support/platform.php', true) . "; \$chains = {$chains};" . <<<'PHP'
        $profiler = FFI::cdef('void start_profiling(int); int polls, closes;', getenv('PROFILER'));
        $profiler->start_profiling($chains);

        foreach (['a socket', 'the next with its number'] as $label) {
            [$near, $far] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
            stream_set_timeout($near, 10);
            show($label, (new Scheduler())->all([fn () => fread($near, 1), fn () => fwrite($far, 'x')]));
            $before = $profiler->closes;
            fclose($near);
            fclose($far);
            show('closes that it saw', $profiler->closes - $before);
        }

        [$near, $far] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
        stream_set_timeout($near, 0, 1000);
        $before = $profiler->polls;
        fread($near, 1);
        show('it sees a poll outside tasks', $profiler->polls > $before);
        show('--ri names it', extensionInfo()['Hooks shared with'] === basename(getenv('PROFILER')));
        unset($profiler);
        fclose($near);
        PHP);
}
?>
--EXPECT--
-- its hooks call libc
a socket: ["x", 1]
closes that it saw: 2
the next with its number: ["x", 1]
closes that it saw: 2
it sees a poll outside tasks: true
--ri names it: true
exit status: 0
-- its hooks call what they replaced
a socket: ["x", 1]
closes that it saw: 2
the next with its number: ["x", 1]
closes that it saw: 2
it sees a poll outside tasks: true
--ri names it: true
exit status: 0
