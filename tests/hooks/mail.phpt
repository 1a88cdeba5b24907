--TEST--
mail() parks only its task while the mailer runs
--EXTENSIONS--
mbstring
pcntl
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
expectFailureIf(PHP_VERSION === '8.6.0RC3', 'its mb_send_mail() drops the extra parameter');
?>
--INI--
sendmail_path=sh
mail.add_x_header=0
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

// The mailer is a shell, and a mail's extra parameter names the script that it runs.
$mailing = fn (Closure $mail, int $padding = 0) => new BlockingCall(
    latch: fn () => new ShellLatch(),
    call: function ($client, ShellLatch $latch, string $token) use ($mail, $padding) {
        $inbox = temporaryFile();
        $script = temporaryFile(str_replace("echo {$token}", "dd of={$inbox} conv=nocreat", $latch->command($token)));
        $isSent = $mail('to@localhost', 'subject', str_repeat(' ', $padding) . $token, '', $script);
        $body = explode("\r\n\r\n", file_get_contents($inbox), 2)[1] ?? '';

        return $isSent ? trim($mail == mail(...) ? $body : base64_decode($body)) : false;
    },
);
$calls = [
    'mail' => $mailing(mail(...)),
    'more than a pipe holds' => $mailing(mail(...), 1_100_000),
    'mb_send_mail' => $mailing(mb_send_mail(...)),
];
showEndings($calls);
showContract($calls);

$inbox = temporaryFile();
$sending = fn (string $script, string|array $headers = []) => fn () => [
    mail('to@localhost', 'subject', "two\r\nlines", $headers, temporaryFile("cat >{$inbox}; {$script}")),
    file_get_contents($inbox),
];
showParity([
    'sent' => $sending('', ['From' => 'from@localhost']),
    'it reads a pipe' => $sending('test -p /dev/stdin'),
    'also for a large mail' => fn () => mail('to@localhost', 'subject', str_repeat('x', 1_100_000), '', temporaryFile('test -p /dev/stdin && cat >/dev/null')),
    'refused' => $sending('exit 1'),
    'queued' => $sending('exit 75'),
    'bad headers' => $sending('', "a: b\r\n\r\nc: d"),
]);
?>
--EXPECT--
endings: [exit()] [fatal error] [uncaught exception] [exit() outside tasks]
mail: overlap cancel deadline
more than a pipe holds: overlap cancel deadline
mb_send_mail: overlap cancel deadline
same as in plain PHP: 6 of 6
