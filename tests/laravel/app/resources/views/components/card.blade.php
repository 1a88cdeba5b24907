@props(["colour"])
[{{ $colour }} {{ $header }} {{ $slot }} <x-inner />]
