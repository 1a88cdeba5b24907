<?php

declare(strict_types=1);

namespace Scheduler\Rules\WordPress;

use PHPMailer\PHPMailer\Exception as Refusal;
use PHPMailer\PHPMailer\PHPMailer;
use PHPMailer\PHPMailer\SMTP;
use Scheduler\Rules\Call;
use Scheduler\Rules\Lock;
use Scheduler\Rules\Members;
use Throwable;

/**
 * `wp_mail()` fills in one global mailer, and then has it talk to the server. Mails are sent one at a time.
 *
 * A task that finds the mailer in use fills in a copy. The lock is then not held across hooks, which may query:
 * a task in a transaction would deadlock with the holder.
 */
final class Mail
{
    /** @var array<int, true> The mailers that are in use, by their ids. */
    private static array $uses = [];

    public static function compose(Call $call): mixed
    {
        $mailer = $GLOBALS['phpmailer'] ?? null;
        if (!$mailer instanceof PHPMailer) {
            return $call->proceed();
        }
        // A plugin's own mailer may keep anything.
        if (!\in_array($mailer::class, [PHPMailer::class, 'WP_PHPMailer'], true)) {
            return Lock::with(self::class, $call->proceed(...));
        }
        if (isset(self::$uses[spl_object_id($mailer)])) {
            $GLOBALS['phpmailer'] = $mailer = self::copy($mailer);
        }
        self::$uses[spl_object_id($mailer)] = true;
        try {
            return $call->proceed();
        } finally {
            unset(self::$uses[spl_object_id($mailer)]);
        }
    }

    public static function send(Call $call): mixed
    {
        if ($call->object !== ($GLOBALS['phpmailer'] ?? null) || !\function_exists('wp_mail')) {
            return $call->proceed();
        }
        return Lock::with(self::class, static function () use ($call): mixed {
            try {
                return $call->proceed();
            } catch (Throwable $error) {
                // After a cancellation the server still has this mail's recipients, or half of its text.
                $smtp = $call->get('smtp');
                if ($smtp instanceof SMTP && !$error instanceof Refusal) {
                    $smtp->close();
                }
                throw $error;
            }
        });
    }

    private static function copy(PHPMailer $mailer): PHPMailer
    {
        $copy = clone $mailer;
        $smtp = Members::get($mailer, 'smtp');
        if (\is_object($smtp)) {
            Members::set($copy, 'smtp', $smtp = clone $smtp);
            Members::set($smtp, 'smtp_conn', null);
        }
        return $copy;
    }
}
