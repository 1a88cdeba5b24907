hello: Hello
