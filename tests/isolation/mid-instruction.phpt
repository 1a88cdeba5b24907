--TEST--
An instruction that waits in a callback finds its isolated variable as it left it
--FILE--
<?php
use Scheduler\Isolation;

require __DIR__ . '/../support/serial.php';

final class Page
{
    public static string $title;
    public string $html;
}
final class Widget
{
    public function __toString(): string
    {
        return $GLOBALS['scheduler']->all([fn () => 'widget', fn () => pause(2)])[0];
    }
}
[$scheduler, $page] = [new Scheduler(), new Page()];
Isolation::properties($page, 'html');
Isolation::properties(Page::class, 'title');
Isolation::globals('text');

$render = fn (int $pauses) => function () use ($page, $pauses) {
    $page->html = Page::$title = "after $pauses: ";
    $pauses && pause($pauses);
    $page->html .= new Widget();
    Page::$title .= new Widget();
    pause();
    return [$page->html, Page::$title, outcome(fn () => $page->html = [])];
};
$unset = fn () => array_map(fn () => [pause(), isset($page->html)][1], range(1, 6));
array_map(show(...), ['just set', 'set earlier', 'never set'], $scheduler->all([$render(0), $render(1), $unset]));

$text = str_repeat('a', 3) . getmypid() * 0;
show('outside tasks', $text . new Widget());
$read = function () use (&$text) { return $text; };
show('it still follows the task', [...$scheduler->all([fn () => [$GLOBALS['text'] = 'child', $read()]]), $text]);

Isolation::globals('first', 'second');
$append = fn (string $name) => function () use ($name) {
    $GLOBALS['first'] = $GLOBALS['second'] = $GLOBALS["unregistered {$name}"] = "{$name}: ";
    $GLOBALS['second'] .= new Widget();
    $GLOBALS["unregistered {$name}"] .= new Widget();
    return [$GLOBALS['second'], $GLOBALS["unregistered {$name}"]];
};
show('a global that others lack', $scheduler->all([$append('a'), fn () => isset($GLOBALS['second']), $append('b')]));
?>
--EXPECT--
just set: ["after 0: widget", "after 0: widget", "throws TypeError"]
set earlier: ["after 1: widget", "after 1: widget", "throws TypeError"]
never set: [false, false, false, false, false, false]
outside tasks: "aaa0widget"
it still follows the task: [["child", "child"], "aaa0"]
a global that others lack: [["a: widget", "a: widget"], false, ["b: widget", "b: widget"]]
