"""Context: what a model must know before it replies to a conversation, and nothing else."""
