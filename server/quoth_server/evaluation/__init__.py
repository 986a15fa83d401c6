"""Put the questions of labelled sets to a memory of their own.

`runner` measures recall and Context for `quoth eval`, through the SDK like any client. The `fit_` modules do
the work of the commands of the same names, from inside the server.
"""
