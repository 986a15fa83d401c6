"""`quoth eval`: its commands, and the reports, chart and files that they make."""
