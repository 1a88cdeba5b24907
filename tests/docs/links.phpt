--TEST--
Every link between pages leads to a file, and to a heading if it names one
--FILE--
<?php
require __DIR__ . '/docs.inc';

function withoutCode(string $text): string
{
    return preg_replace('/^```.*?^```/ms', '', $text);
}

/** As GitHub makes them. */
function anchors(string $path): array
{
    preg_match_all('/^#+ (.*)$/m', strtolower(withoutCode(file_get_contents($path))), $headings);

    return preg_replace(['/[^\w -]/u', '/ /'], ['', '-'], $headings[1]);
}

$count = 0;
foreach (pages() as $page => $text) {
    preg_match_all('/\]\((?!\w+:)([^)#\s]*)(?:#([^)\s]+))?\)/', withoutCode($text), $links, PREG_SET_ORDER);
    foreach ($links as $link) {
        $count++;
        $target = PROJECT_ROOT . '/' . ($link[1] === '' ? $page : dirname($page) . "/{$link[1]}");
        if (!file_exists($target) || isset($link[2]) && !in_array($link[2], anchors($target), true)) {
            echo "{$page}: broken link {$link[0]}\n";
        }
    }
}
show('found links', $count > 0);
--EXPECT--
found links: true
