@extends("layout")
@section("title", $user->name)
@section("body")
{{ $user->id }} has {{ $user->orders->count() }} orders
@endsection
