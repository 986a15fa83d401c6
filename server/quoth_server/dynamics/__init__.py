"""How memory changes with use and time: strength, importance, links, summaries and forgetting."""
