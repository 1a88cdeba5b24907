<?php

declare(strict_types=1);

namespace Scheduler\Rules\Amqplib;

use PhpAmqpLib\Channel\AbstractChannel;
use PhpAmqpLib\Channel\AMQPChannel;
use PhpAmqpLib\Connection\AbstractConnection;
use PhpAmqpLib\Wire\IO\AbstractIO;
use PhpAmqpLib\Wire\IO\SocketIO;
use PhpAmqpLib\Wire\IO\StreamIO;
use Scheduler\Internal\Seam;
use Scheduler\Rules\Call;
use Scheduler\Rules\Framework;
use Scheduler\Rules\Rules;

/** The rules for php-amqplib, which let tasks share a connection and its channels. */
final class Amqplib implements Framework
{
    /** Each sends on its channel and waits for the reply, or for what earlier calls are owed. */
    private const REQUESTS = [
        'close',
        'flow',
        'exchange_declare',
        'exchange_delete',
        'exchange_bind',
        'exchange_unbind',
        'queue_bind',
        'queue_unbind',
        'queue_declare',
        'queue_delete',
        'queue_purge',
        'basic_cancel',
        'basic_consume',
        'basic_get',
        'basic_qos',
        'basic_recover',
        'tx_select',
        'tx_commit',
        'tx_rollback',
        'confirm_select',
        'wait_for_pending_acks',
        'wait_for_pending_acks_returns',
    ];

    public function versions(): string
    {
        return '3';
    }

    public function code(): array
    {
        return ['PhpAmqpLib\*'];
    }

    public function define(Rules $rules): void
    {
        $rules
            ->class(AbstractConnection::class)
            ->uses('io', 'do_close()')
            ->lock('channel', 'reconnect')
            ->around('write', static fn(Call $call): mixed => Wire::write($call))
            ->around('wait_channel', static fn(Call $call): mixed => Wire::nextFrame($call))
            ->after('wait_frame', static fn(Call $call, mixed $frame) => Wire::received($call, $frame))
            ->around('close', static fn(Call $call): mixed => Wire::close($call));
        $rules
            ->class(AbstractChannel::class)
            ->uses('connection', 'frame_queue', 'method_queue')
            ->around('wait', static fn(Call $call): mixed => Channels::wait($call));
        $rules
            ->class(AMQPChannel::class)
            ->uses('do_close()')
            ->lock(...self::REQUESTS)
            ->around('publish_batch', static fn(Call $call): mixed => Channels::batch($call))
            ->around('batch_basic_publish', static fn(Call $call): mixed => Channels::batch($call));
        $rules->class(AbstractIO::class)->around('write_heartbeat', static fn(Call $call): mixed => Wire::heartbeat(
            $call,
        ));
        $multiplex = static fn(Call $call) => Seam::multiplexed($call->get('sock'));
        foreach ([StreamIO::class, SocketIO::class] as $class) {
            $rules->class($class)->uses('sock')->before('write', $multiplex)->before('do_select', $multiplex);
        }
    }
}
