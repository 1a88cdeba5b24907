<x-mail::message>
{{ App\User::find($userId)->name }}

<x-mail::button url="https://example.test/">{{ __('Hello') }}</x-mail::button>

{{ $customer }}
</x-mail::message>
