--TEST--
The race finder passes over an extension's properties that have no slot
--EXTENSIONS--
dom
--INI--
fiber_scheduler.races=1
--FILE--
<?php

$document = new DOMDocument();
$document->loadXML('<a><b>one</b><b>two</b></a>');
$shout = function (int $index) use ($document): string {
    $node = $document->documentElement->childNodes[$index];
    usleep(1000);
    $node->nodeValue .= '!';
    return $node->nodeValue;
};
echo json_encode([(new Scheduler())->all([fn () => $shout(0), fn () => $shout(1)]), Scheduler\Isolation::races()]), "\n";
?>
--EXPECT--
[["one!","two!"],[]]
