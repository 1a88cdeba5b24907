<?php

declare(strict_types=1);

namespace Scheduler\Rules\Twig;

use Scheduler\Rules\Call;
use Scheduler\Rules\Cancellations;
use Scheduler\Rules\Framework;
use Scheduler\Rules\Mismatch;
use Scheduler\Rules\Rules;
use Scheduler\Rules\Selection;
use Twig\Environment;
use Twig\Extension;
use Twig\Sandbox\SecurityChecker;
use Twig\Template;

final class Twig implements Framework
{
    public function versions(): string
    {
        return '3';
    }

    public function code(): array
    {
        return ['Twig\*'];
    }

    public function define(Rules $rules): void
    {
        // All templates share one lexer, parser and compiler, and createTemplate() swaps the loader.
        $rules
            ->class(Environment::class)
            ->atomic('compileSource', 'createTemplate')
            ->loaded(static function (): void {
                if (Environment::MAJOR_VERSION !== 3) {
                    throw new Mismatch('version ' . Environment::VERSION);
                }
            });
        $rules
            ->class(Extension\SandboxExtension::class)
            ->uses('sandboxed|checker')
            ->instances('?sandboxed', '?policy');
        $rules->class(SecurityChecker::class)->instances('sandboxed', 'policy');
        $rules->class(Extension\ProfilerExtension::class)->instances('actives');

        foreach (['render', 'display', 'renderBlock', 'displayBlock'] as $method) {
            $rules->class(Template::class)->around($method, static fn(Call $call) => Cancellations::unwrap($call));
        }

        $formats = ['timezone', 'dateFormats', 'numberFormat'];
        $rules
            ->class(Extension\CoreExtension::class)
            ->uses(...$formats)
            ->before('setTimezone', $select = Selection::of(...$formats))
            ->before('setDateFormat', $select)
            ->before('setNumberFormat', $select);
    }
}
