hello: Salut
