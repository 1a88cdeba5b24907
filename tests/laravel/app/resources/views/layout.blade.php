<title>@yield("title")</title>
@yield("body")@stack("scripts")
