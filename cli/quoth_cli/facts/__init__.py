"""`quoth facts` and the other commands about facts.

Those are `commitments`, `profile`, `entities`, `neighbours`, `calculate` and `predicates`.
"""
