--TEST--
Io\Poll\Context::wait() parks only its task, with each backend
--SKIPIF--
<?php
if (!class_exists(Io\Poll\Context::class)) {
    exit('skip Io\Poll needs PHP 8.6');
}
?>
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

use Io\Poll\{Backend, Context, Event};
use Time\Duration;

$scheduler = new Scheduler();
$names = fn (array $watchers) => array_map(fn ($watcher) => $watcher->getData(), $watchers);
foreach ([Backend::Epoll, Backend::Poll] as $backend) {
    section($backend->name);
    [$context, [$near, $far], [$other, $othersPeer]] = [new Context($backend), socketPair(), socketPair()];
    $context->add(new StreamPollHandle($near), [Event::Read], 'near');

    show('another task writes', $scheduler->all([fn () => $names($context->wait()), fn () => fwrite($far, 'x')]));
    fread($near, 1);

    fwrite($othersPeer, 'x');
    [$found, $watcher] = $scheduler->all([
        fn () => $names($context->wait(Duration::fromSeconds(30), 5)),
        fn () => $context->add(new StreamPollHandle($other), [Event::Read], 'added'),
    ]);
    show('another task adds a watcher', $found);
    $watcher->remove();

    show('its own timeout', inTask(fn () => $context->wait(Duration::fromMilliseconds(5))));
    show('which parks', parks(fn () => $context->wait(Duration::fromMilliseconds(5))));
    attempt('a deadline', fn () => $scheduler->all([fn () => $context->wait()], timeout: 0.005));
    $mistakes = [[Duration::fromSeconds(1)->negate()], [Duration::fromSeconds(1), 0], ['soon']];
    $errors = fn () => array_map(fn (array $arguments) => thrownBy(fn () => $context->wait(...$arguments))->getMessage(), $mistakes);
    $plain = $errors();
    show('errors are as outside tasks', inTask($errors) === $plain);
}
?>
--EXPECT--
-- Epoll
another task writes: [["near"], 1]
another task adds a watcher: ["added"]
its own timeout: []
which parks: true
a deadline: throws TimeoutException
errors are as outside tasks: true
-- Poll
another task writes: [["near"], 1]
another task adds a watcher: ["added"]
its own timeout: []
which parks: true
a deadline: throws TimeoutException
errors are as outside tasks: true
