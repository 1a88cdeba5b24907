<?php

// The statements of random programs, each with its weight. BLOCK is more statements, FN is a closure of them,
// <a|b> is one of the choices, and the other capitals are in PHRASES. $w is the program's World.
// Every wait on the outside world has a time limit, so a program that hangs has found a bug.

declare(strict_types=1);

const PHRASES = [
    'CHILDREN' => '<[CHILD]|[CHILD, CHILD]|[CHILD, "key" => CHILD, CHILD]|LAZILY>',
    'LAZILY' => '(function () use ($w, $group) { yield CHILD; BLOCK yield CHILD; })()',
    'CHILD' => '$group->child(FN)',
    'FN' => 'function () use ($w) BLOCK',
    'SCHEDULER' => '$w->schedulers[SLOT]',
    'TASK' => '$w->tasks[<0|1|2|3>]',
    'CHANNEL' => '$w->channels[SLOT]',
    'STREAM' => '$w->stream(SLOT, <0|1>)',
    'VALUE' => '<1|[$w]|new OnDestruct(FN)|Task::current()|Fiber::getCurrent()>',
    'SLOT' => '<0|1>',
    'DEADLINE' => '<null|TIME>',
    'TIME' => '<0|0.0001|0.0005|0.001|0.003>',
    'LIMIT' => '<1|2|3>',
];

const SIMPLE_STATEMENTS = [
    'SCHEDULER->yield();' => 12,
    '$w->sleep(TIME);' => 12,
    'SCHEDULER->sleep(INF);' => 2,
    'usleep(<0|300|1500>);' => 4,
    '$w->suspend();' => 2,
    '$w->fail();' => 5,
    'gc_collect_cycles();' => 6,
    'TASK?->cancel();' => 8,
    'Task::current()?->cancel();' => 1,
    'TASK?->await(DEADLINE);' => 5,
    '$w->observe(TASK?->error());' => 1,
    'TASK = null;' => 2,
    'SCHEDULER->run(DEADLINE);' => 2,
    '$w->replaceScheduler(SLOT, hooks: <true|true|false>, grace: TIME);' => 1,
    '$w->send(SLOT);' => 8,
    '$w->received(CHANNEL->receive());' => 5,
    '$w->received(Channel::select($w->channels)[1]);' => 3,
    'CHANNEL->close();' => 1,
    '$w->replaceChannel(SLOT, <0|1|3>);' => 1,
    '$w->deferreds[SLOT]->await(DEADLINE);' => 3,
    '$w->deferreds[SLOT]->reject(new Noise());' => 1,
    '$w->deferreds[SLOT] = new Deferred();' => 1,
    '$w->pools[SLOT]->close();' => 1,
    'SCHEDULER-><waitReadable|waitWritable>(STREAM, TIME);' => 5,
    '@fwrite(STREAM, "line\n");' => 4,
    '@<fgets|stream_get_contents>(STREAM);' => 4,
    '$w->select(STREAM, STREAM);' => 2,
    'fclose(STREAM);' => 3,
    'SCHEDULER->timeout(TIME, fn () => @SCHEDULER->pipe(STREAM, STREAM, <null|3>));' => 3,
    'SCHEDULER->timeout(TIME, fn () => SCHEDULER->waitSignal(SIGURG));' => 1,
    'posix_kill(getmypid(), SIGURG);' => 1,
    '$w->autoload(<0|1>);' => 1,
    '$w->readMagicProperty();' => 1,
    '$w->resumeFiber(SLOT);' => 3,
    '$w->generators[SLOT]?->next();' => 3,
    '$w-><fibers|generators|kept>[SLOT] = null;' => 3,
    '$w->fibers[SLOT] = Fiber::getCurrent();' => 1,
    '$w->kept[SLOT] = <debug_backtrace()|new Noise()|Scheduler::dump()|SCHEDULER->tasks()|Scheduler::current()>;' => 3,
    '$w->scope?->cancel();' => 1,
];

const COMPOUND_STATEMENTS = [
    'TASK = SCHEDULER->spawn($w->body(FN));' => 16,
    'SCHEDULER->spawn($w->body(function () use ($w) { BLOCK return VALUE; }));' => 6,
    'SCHEDULER->spawn($w->body(FN), function ($error) use ($w) { $w->observe($error); BLOCK });' => 3,
    'try BLOCK catch (<Throwable|Exception|CancelledError> $error) { $w->caught($error); BLOCK }' => 12,
    'try BLOCK finally BLOCK' => 6,
    'foreach ([1, 2] as $_) BLOCK' => 3,
    'SCHEDULER->timeout(TIME, FN);' => 8,
    'SCHEDULER->shield(FN);' => 3,
    '$w->group(fn ($group) => SCHEDULER->all(CHILDREN, DEADLINE, <null|LIMIT>));' => 4,
    '$w->group(fn ($group) => $w->settled(SCHEDULER->settle(CHILDREN, DEADLINE, <null|LIMIT>)));' => 2,
    '$w->group(fn ($group) => SCHEDULER->any($group->mayFailUnseen(CHILDREN), DEADLINE));' => 2,
    '$w->group(fn ($group) => iterator_count(SCHEDULER->map(CHILDREN, fn ($child) => $child(), LIMIT)));' => 2,
    'foreach (SCHEDULER->map([$w->body(FN), $w->body(FN)], fn ($child) => $child(), LIMIT) as $_) { BLOCK <break;|> }' => 2,
    '$w->generators[SLOT] = SCHEDULER->map([$w->body(FN), $w->body(FN)], fn ($child) => $child(), LIMIT)->getIterator();' => 1,
    '$w->group(fn ($group) => SCHEDULER->scope(function ($scope) use ($w, $group) { ($w->scope = $scope)->spawn(CHILD); BLOCK }));' => 4,
    'TASK = $w->scope?->spawn($w->body(FN));' => 1,
    'foreach (CHANNEL as $value) { $w->received($value); BLOCK if ($value[0] > 200) { break; } }' => 1,
    '$w->send(SLOT, VALUE);' => 2,
    '$w->deferreds[SLOT]->resolve(VALUE);' => 2,
    '$w->withPermit(SLOT, FN);' => 4,
    '$w->borrow(SLOT, FN);' => 3,
    '$w->replacePool(SLOT, LIMIT, create: FN, check: <null|FN>, close: <null|FN>);' => 1,
    '$w->withLocal(VALUE, FN);' => 2,
    '$w->withOutputBuffer(FN);' => 2,
    '$w->withErrorHandler(FN);' => 2,
    '<|$w->kept[SLOT] = >new OnDestruct(FN);' => 4,
    '$w->dropCycle(FN);' => 3,
    '$w->startFiber(SLOT, function () use ($w) { BLOCK Fiber::suspend(); BLOCK });' => 4,
    '($w->generators[SLOT] = (function () use ($w) { try { BLOCK yield; BLOCK } finally BLOCK })())->current();' => 3,
    'array_map(FN, [1]);' => 1,
    '$w->inSignalHandler(FN);' => 1,
    'Scheduler::trace("/dev/null", FN);' => 1,
];

/** One program in four has these among its statements. */
const ABRUPT_STATEMENTS = [
    'exit(0);' => 3,
    'eval("function strlen() {}");' => 3,
];

const PROGRAMS = [
    '$w->attempt(FN); $w->attempt(FN); $w->attempt(FN); $w->finish();' => 6,
    '$w->attempt(FN); $w->attempt(FN); <|register_shutdown_function($w->attempt(...), FN);>' => 3,
    '$w->attempt(fn () => Scheduler::simulate(FN, <null|1|2>)); $w->attempt(FN); $w->finish();' => 1,
];
