--TEST--
The API reference names every class, method, parameter and setting of the extension
--FILE--
<?php
require __DIR__ . '/docs.inc';

$reference = pages()['docs/api.md'];
$extension = new ReflectionExtension('fiber_scheduler');
$patterns = [];
foreach (array_keys($extension->getINIEntries()) as $setting) {
    $patterns[$setting] = '/`' . preg_quote($setting) . '`/';
}
foreach ($extension->getClasses() as $class) {
    if (str_contains($class->name, '\\Internal\\')) {
        continue;
    }
    $patterns[$class->name] = "/\\b{$class->getShortName()}\\b/";
    foreach ($class->isEnum() ? [] : $class->getMethods(ReflectionMethod::IS_PUBLIC) as $method) {
        if ($method->class === $class->name && (!$method->hasPrototype() || $method->getPrototype()->class === Scheduler\SchedulerInterface::class)) {
            $name = $method->isConstructor() ? "new {$class->getShortName()}" : $method->name;
            $parameters = array_map(fn($parameter) => "[^)]*\\\${$parameter->name}\\b", $method->getParameters());
            $patterns["{$class->name}::{$method->name}"] = "/\\b{$name}\\(" . implode('', $parameters) . '/';
        }
    }
}

show('checked', isset($patterns['Scheduler::spawn'], $patterns['fiber_scheduler.hooks']));
show('missing', array_keys(array_filter($patterns, fn(string $pattern) => preg_match($pattern, $reference) !== 1)));
--EXPECT--
checked: true
missing: []
