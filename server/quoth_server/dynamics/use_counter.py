from quoth_server.dynamics.feedback import UseCounter as UseCounter
