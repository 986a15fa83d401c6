"""What learned classifiers add to the rules: whether words are meant, and whether later words end a fact.

When a record is indexed, `sincerity` judges its statements in their `settings`, and `frames`, `exchanges` and `changes`
find its cues. When facts are read, `endings` pairs each with the changes that may be about it, and `verdicts` weighs
the pairs. `features` says what the classifiers see, both here and when they are fitted.

The thresholds were chosen on the conversations in tests/benchmarks/fact_cases/tuning, and on real chat.
"""
