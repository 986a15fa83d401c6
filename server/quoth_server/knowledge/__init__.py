"""What records say: claims, the facts that they add up to, timelines and calculations.

A claim is one statement, from a record or from a caller, and only claims are stored. `extraction` makes them from
records, and `edits` from a caller's requests. A fact is what the claims about one subject and predicate say holds over
an interval. `facts` derives facts on each read, `fact_view` does so for a scope, and `queries` lists and searches them.
"""
