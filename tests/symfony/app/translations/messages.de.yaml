hello: Hallo
