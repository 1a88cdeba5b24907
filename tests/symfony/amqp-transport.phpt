--TEST--
Tasks share Messenger's AMQP transport, and no acknowledgement goes to another message
--EXTENSIONS--
amqp
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
require __DIR__ . '/app/autoload.php';
skipWithoutHeavyServer('rabbitmq');
skipWithout('Symfony/Component/Messenger', 'Symfony/Component/Messenger/Bridge/Amqp');
?>
--FILE--
<?php
require __DIR__ . '/../hooks/support/amqp.php';
require __DIR__ . '/app/autoload.php';
loadParts('Symfony/Component/Messenger', 'Symfony/Component/Messenger/Bridge/Amqp');

use Symfony\Component\Messenger\Bridge\Amqp\Transport\{AmqpTransport, Connection};
use Symfony\Component\Messenger\Envelope;

$scheduler = new Scheduler();
$latch = new ProxyLatch('rabbitmq');
$name = uniqueName();
$connection = Connection::fromDsn("amqp://test:test@127.0.0.1:{$latch->port}/%2f/{$name}", ['confirm_timeout' => PATIENCE]);
$transport = new AmqpTransport($connection);
$send = fn (string $text) => fn () => $transport->send(new Envelope((object) ['text' => $text]));
$take = function () use ($scheduler, $transport) {
    runUntil($scheduler, 'a message comes', function () use ($transport, &$envelope) {
        return ($envelope = [...$transport->get()][0] ?? null) !== null;
    });

    return $envelope;
};
$handle = function () use ($transport, $take) {
    $transport->ack($envelope = $take());

    return $envelope->getMessage()->text;
};

$scheduler->all(array_map($send, ['a', 'b', 'c']));
$texts = $scheduler->all([$handle, $handle, $handle]);
sort($texts);
show('from its first use on', $texts);

$scheduler->all(array_map($send, ['in hand', $latch->mark('cut')]));
$inHand = inTask($take);
runUntilHeld($scheduler, $latch, $poll = $scheduler->spawn($take));
$poll->cancel();
echo resultOf($poll), "\n";
$latch->open();
$again = inTask($take);
attempt('the older delivery', fn () => inTask(fn () => $transport->ack($inHand)));
inTask(fn () => $transport->ack($again));
$texts = [$again->getMessage()->text, inTask($handle)];
show('both come again', count(array_unique($texts)));
?>
--EXPECT--
from its first use on: ["a", "b", "c"]
throws CancelledError
the older delivery: throws TransportException
both come again: 2
