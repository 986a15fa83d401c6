"""Put the questions of labelled sets to a memory of their own.

`runner` measures recall and Context for `quoth eval`, through the SDK like any client. `fit_ranker` collects the
examples for `quoth fit-ranker`, from inside the server.
"""
