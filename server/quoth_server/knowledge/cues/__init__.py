"""What learned classifiers add to the rules: whether words are meant, and whether later words end a fact.

When a record is indexed, `reading` drops the statements that are not meant, and finds its cues: the frames and the
changes. When facts are read, `endings` judges each change against the facts that it may be about. `features` says what
the classifiers see, both here and when they are fitted.
"""
