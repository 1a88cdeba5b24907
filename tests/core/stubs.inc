<?php

/** One line for each fact about the classes that the stubs and the extension must agree on. */
function signatures(array $classes): array
{
    $lines = [];
    foreach ($classes as $name) {
        $class = new ReflectionClass($name);
        $interfaces = $class->getInterfaceNames();
        sort($interfaces);
        $lines[] = ($class->isEnum() ? 'enum' : ($class->isFinal() ? 'final class' : 'class')) . " $name"
            . ' extends ' . ($class->getParentClass() ? $class->getParentClass()->name : 'nothing')
            . ' implements ' . implode(', ', $interfaces);
        $lines[] = "$name is " . ($class->isInstantiable() ? '' : 'not ') . 'instantiable';
        $lines[] = "$name has constants " . implode(', ', array_keys($class->getConstants()));
        $lines[] = "$name has properties " . implode(', ', array_column($class->getProperties(ReflectionProperty::IS_PUBLIC), 'name'));
        foreach ($class->getMethods(ReflectionMethod::IS_PUBLIC) as $method) {
            if ($method->class === $name) {
                $parameters = implode(', ', array_map(parameterSignature(...), $method->getParameters()));
                $lines[] = ($method->isStatic() ? 'static ' : '') . "$name::$method->name($parameters): {$method->getReturnType()}";
            }
        }
    }
    return $lines;
}

function parameterSignature(ReflectionParameter $parameter): string
{
    return $parameter->getType()
        . ($parameter->isPassedByReference() ? ' &' : ' ')
        . ($parameter->isVariadic() ? '...' : '')
        . "\$$parameter->name"
        . ($parameter->isOptional() ? ' optional' : '')
        . ($parameter->isDefaultValueAvailable() ? ' = ' . var_export($parameter->getDefaultValue(), true) : '');
}

function stubSignatures(): array
{
    $declared = static fn(): array => [...get_declared_classes(), ...get_declared_interfaces()];
    $before = $declared();
    foreach (glob(__DIR__ . '/../../stubs/*/*.php') as $file) {
        require $file;
    }
    foreach (glob(__DIR__ . '/../../stubs/*.php') as $file) {
        require $file;
    }
    return signatures(array_diff($declared(), $before));
}
