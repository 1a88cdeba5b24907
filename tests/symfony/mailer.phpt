--TEST--
Symfony's Mailer, used alone, sends each message once, also after a deadline
--SKIPIF--
<?php
require __DIR__ . '/app/autoload.php';
skipWithout('Symfony/Component/Mailer');
?>
--FILE--
<?php
require __DIR__ . '/support.php';
require __DIR__ . '/../support/SmtpServer.php';
loadParts('Symfony/Component/Mailer');

$smtp = new SmtpServer(replyDelay: 1);
$transport = Symfony\Component\Mailer\Transport::fromDsn($smtp->dsn());
$mail = fn (string $name) => fn () => (bool) $transport->send(
    (new Symfony\Component\Mime\Email())->from('shop@example.test')->to("{$name}@example.test")->text($name),
);
$received = fn () => array_map(fn ($message) => implode(',', $message['to']) . " {$message['body']}", $smtp->takeMessages());
$scheduler = new Scheduler();

show('together', array_map(fn ($task) => $task->error()?->getCode(), $scheduler->settle(array_map($mail, ['a', 'reject', 'b']))));
show('received', $received());

[$cut, $next] = [$scheduler->spawn($mail('stall.cut')), $scheduler->spawn($mail('c'))];
while ($smtp->arrived('cut') === 0) {
    $scheduler->sleep(0.002);
}
show('others go on', $scheduler->all([fn () => true]));
$cut->cancel();
show('after a cancellation', [outcome($cut->await(...)), $next->await()]);
show('received', $received());
show('out of order', $smtp->takeErrors());
?>
--EXPECT--
together: [null, 550, null]
received: ["a@example.test a", "b@example.test b"]
others go on: [true]
after a cancellation: ["throws CancelledError", true]
received: ["c@example.test c"]
out of order: []
