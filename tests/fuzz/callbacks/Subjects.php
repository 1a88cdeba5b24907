<?php

declare(strict_types=1);

/** PHP's own functions and methods that only compute. It is an allow list, so nothing new is called by accident. */
final class Subjects
{
    private const WHOLE_EXTENSIONS = [
        'calendar',
        'ctype',
        'date',
        'filter',
        'hash',
        'iconv',
        'intl',
        'json',
        'mbstring',
        'pcre',
        'tokenizer',
    ];

    private const FUNCTIONS =
        '/^(array_|str(?!eam)|substr|html|url(en|de)|rawurl|base64|iterator_|is_(?!.*(file|dir|link|able$))'
            . '|class_(exists|implements|parents|uses)|call_user_func|get_(object|class|mangled)|u?[ak]?r?sort$|nat|[vs]*printf$'
            . '|var_|[lr]?trim$|[ul]cfirst|(un)?serialize$|(im|ex)plode$|(int|float|bool)val$|(print_r|debug_zval_dump|count'
            . '|in_array|min|max|range|join|compact|settype|http_build_query|parse_str|parse_url|pack|sscanf|md5|sha1|crc32'
            . '|wordwrap|nl2br|number_format|levenshtein|similar_text|version_compare|addslashes|simplexml_load_string)$)/';

    /** These depend on chance, touch files or mail, or change a setting for everybody. */
    private const EXCEPTIONS =
        '/rand|shuffle|file|stream|mail|^ob_|_handler$|default|^mb_(internal|http|language|detect_order|substitute|regex)'
            . '|set_encoding|resourcebundle|^spl_autoload|directory|glob|^reflection(zend)?extension|setstatic/i';

    private const CLASS_EXTENSIONS = ['SPL', 'Reflection', 'date', 'intl', 'tokenizer'];

    /** @return array<string, ReflectionFunction|ReflectionMethod> By name. */
    public static function all(): array
    {
        $subjects = [];
        foreach (get_defined_functions()['internal'] as $name) {
            $function = new ReflectionFunction($name);
            if (
                in_array($function->getExtensionName(), self::WHOLE_EXTENSIONS, true)
                || preg_match(self::FUNCTIONS, $name)
            ) {
                $subjects[$name] = $function;
            }
        }
        foreach (array_filter(get_declared_classes(), self::mayCreate(...)) as $class) {
            foreach ((new ReflectionClass($class))->getMethods(ReflectionMethod::IS_PUBLIC) as $method) {
                $subjects["{$class}::{$method->name}"] = $method;
            }
        }

        return array_diff_key($subjects, array_flip(preg_grep(self::EXCEPTIONS, array_keys($subjects))));
    }

    public static function mayCreate(string $class): bool
    {
        $reflection = class_exists($class, false) ? new ReflectionClass($class) : null;

        return (
            $reflection?->isInstantiable()
            && in_array($reflection->getExtensionName(), self::CLASS_EXTENSIONS, true)
            && !$reflection->isSubclassOf(Throwable::class)
            && !preg_match(self::EXCEPTIONS, $class)
        );
    }
}
