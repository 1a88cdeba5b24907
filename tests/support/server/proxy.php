<?php

// The process behind ProxyProcess. It prints its port, answers commands on its input, and ends when that is closed.

declare(strict_types=1);

$context = stream_context_create(['socket' => ['tcp_nodelay' => true, 'backlog' => 256]]);
$listener = stream_socket_server('tcp://127.0.0.1:0', context: $context);
echo parse_url(stream_socket_get_name($listener, false), PHP_URL_PORT), "\n";

/** @var array<int, array{from: resource, to: resource, isReply: bool, latch: ?string, held: string}> $legs */
$legs = [];
/** @var array<string, true> $opened */
$opened = [];
$sent = '';

while (true) {
    [$readable, $none] = [[STDIN, $listener, ...array_column($legs, 'from')], null];
    stream_select($readable, $none, $none, null);
    foreach ($readable as $stream) {
        if ($stream === STDIN) {
            $command = fgets(STDIN);
            if ($command === false) {
                exit();
            }
            [$verb, $name] = explode(' ', trim($command));
            $opened += $verb === 'open' ? [$name => true] : [];
            $held = array_keys(array_column($legs, 'latch'), $name, true);
            echo $verb === 'sent' ? substr_count($sent, hex2bin($name)) : count($held), "\n";
        } elseif ($stream === $listener) {
            $near = stream_socket_accept($listener);
            $far = stream_socket_client("tcp://127.0.0.1:{$argv[1]}", context: $context);
            foreach ([[$near, $far], [$far, $near]] as [$from, $to]) {
                stream_set_read_buffer($from, 0);
                $legs[(int) $from] = ['from' => $from, 'to' => $to, 'isReply' => $to === $near];
                $legs[(int) $from] += ['latch' => null, 'held' => ''];
            }
        } elseif (array_key_exists($id = (int) $stream, $legs)) {
            $bytes = (string) @fread($stream, 65_536);
            if ($bytes === '') {
                @fwrite($legs[$id]['to'], $legs[$id]['latch'] === null ? $legs[$id]['held'] : '');
                unset($legs[(int) $legs[$id]['to']], $legs[$id]);
                continue;
            }
            $match = [];
            $sent .= $legs[$id]['isReply'] ? '' : $bytes;
            $legs[$id]['held'] .= $bytes;
            if ($legs[$id]['isReply'] && preg_match('/hold:(\w+):/', $legs[$id]['held'], $match) === 1) {
                $legs[$id]['latch'] = $match[1];
            }
        }
    }
    foreach ($legs as $id => $leg) {
        if ($leg['held'] !== '' && ($leg['latch'] === null || array_key_exists($leg['latch'], $opened))) {
            @fwrite($leg['to'], $leg['held']);
            $legs[$id] = ['latch' => null, 'held' => ''] + $leg;
        }
    }
    unset($near, $far, $from, $to, $leg, $stream);
}
