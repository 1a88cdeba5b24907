--TEST--
Laravel: Blade in tasks (MySQL)
--SKIPIF--
<?php require __DIR__ . '/skip.php'; ?>
--INI--
opcache.enable_cli=1
opcache.file_update_protection=0
--FILE--
<?php

use App\User;
use Illuminate\Support\Facades\{Blade, View};

require __DIR__ . '/runs.php';
install('mysql');

function blade(string $template, array $data = []): string
{
    return trim(preg_replace('/\s+/', ' ', Blade::render($template, $data)));
}

compare('pages that extend a layout and lazy-load', fn (Closure $run) => $run(jobsFor(
    User::all(),
    fn (User $user) => view('profile', ['user' => $user])->render(),
)));

compare('stacks, loops, components and @once', fn (Closure $run) => $run(jobsFor(['red', 'blue'], fn (string $colour) => blade(<<<'BLADE'
    @extends('layout')
    @push('scripts') {{ wait() }} {{ $colour }}.js @endpush
    @section('body')
        @foreach (str_split($colour) as $letter) {{ wait() }} {{ $loop->remaining }} @once once @endonce @endforeach
        <x-card :$colour><x-slot:header>{{ wait() }} top-{{ $colour }}</x-slot:header> in-{{ $colour }}</x-card>
        @lang(['who' => $colour]) {{ wait() }} :who @endlang
    @endsection
    BLADE, ['colour' => $colour]))));

compare('children push to the page that spawned them', function (Closure $run) {
    $widget = fn (int $n) => blade(<<<'BLADE'
        @pushOnce('scripts') lib.js @endPushOnce
        {{ wait($n * 30) }} w{{ $n }}
        @push('scripts') w{{ $n }}.js @endpush
        @section('title') t{{ $n }} @append
        BLADE, ['n' => $n]);
    return blade("@extends('layout') @push('scripts') page.js @endpush @section('body') {{ implode(' ', \$widgets()) }} @endsection", [
        'widgets' => fn () => $run(jobsFor([1, 2], $widget)),
    ]);
});

compare('children that overwrite one section', fn (Closure $run) => blade('{!! implode(" ", $parts()) !!}', ['parts' => fn () => $run(jobsFor(
    ['a', 'b'],
    fn (string $title) => blade("@extends('layout') @section('title'){{ \$title }}@overwrite {{ meet() }}", ['title' => $title]),
))]));

compare('a push ahead of the page', function (Closure $run) {
    view();
    $run([fn () => View::startPush('scripts', 'early.js')]);
    return [blade("@extends('layout')"), blade("@extends('layout')")];
});

compare('fragments', fn (Closure $run) => $run(jobsFor(['a', 'b'], function (string $name) {
    file_put_contents($file = storage_path("{$name}.blade.php"), "@fragment('row'){{ meet() }}{{ \$name }}@endfragment {{ meet() }}");
    return view()->file($file, ['name' => $name])->fragment('row');
})));

compare("a failure beside another's render", fn (Closure $run) => array_map(fn (string $result) => strtok($result, '('), $run([
    fn () => blade("@extends('layout') @section('title', 'kept') @section('body') {{ letSiblingRun() }} body @endsection"),
    meanwhile(fn () => blade('{{ throw new Exception("no") }}')),
])));

inTasks('a deadline in a view of a child', fn () => blade("@extends('layout') @section('title', 'kept') @section('body') {{ \$part() }} @endsection", [
    'part' => fn () => class_basename((new Scheduler())->settle([fn () => blade('half {{ sleep(30) }}')], timeout: 0.2)[0]->error()),
]));

inTasks('View::share', fn (Closure $run) => [$run(jobsFor(['acme', 'globex'], function (string $tenant) {
    View::share('tenant', $tenant);
    meet();
    return blade('{{ $tenant }}');
})), View::shared('tenant')]);
?>
--EXPECT--
pages that extend a layout and lazy-load: ["<title>main1</title>\n1 has 2 orders\n","<title>main2</title>\n2 has 3 orders\n","<title>main3</title>\n3 has 4 orders\n"]
stacks, loops, components and @once: ["<title></title> 2 once 1 0 [red top-red in-red red ] red red.js","<title></title> 3 once 2 1 0 [blue top-blue in-blue blue ] blue blue.js"]
children push to the page that spawned them: "<title> t1 t2 </title> w1 w2 page.js lib.js w1.js w2.js"
children that overwrite one section: "<title>a</title> <title>b</title>"
a push ahead of the page: ["<title></title> early.js","<title></title>"]
fragments: ["a","b"]
a failure beside another's render: ["<title>kept</title> body","ViewException: no "]
a deadline in a view of a child: "<title>kept</title> TimeoutException"
View::share: [["acme","globex"],null]
