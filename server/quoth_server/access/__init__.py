"""Who may call the server, and how much: keys, console sessions, rate limits and each tenant's share of the CPU."""
