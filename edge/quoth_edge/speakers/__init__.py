"""Works out who spoke which words.

A *talker* is one person within a single segment. A *voice* is an id with a voiceprint, which lasts from one segment
to the next. A *person* is a voice together with the voices that the user has merged into it.

*Evidence* is roughly the log of the odds that two pieces of speech are by one person: positive for, negative against.
Evidence from the two models, the voice encoder and the segmentation model, is added together.
"""
