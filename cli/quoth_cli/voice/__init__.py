"""The commands of the `edge` extra. They import it only when they run."""
