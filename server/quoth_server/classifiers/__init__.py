"""Small models that judge sentences and messages from their words and vectors, with no language model."""
