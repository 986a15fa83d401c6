"""Lists of a person's hobbies, pets, trips and the like, made from facts and counted by code.

`questions` reads which of the `kinds` a question asks for, and `members` gathers the facts. `headcounts` and `travel`
count what cannot be counted one value at a time. Every count is the fewest that the facts allow.
"""
