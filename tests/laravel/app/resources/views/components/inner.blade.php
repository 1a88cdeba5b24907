@aware(["colour"])
@php(wait())
{{ $colour }}
