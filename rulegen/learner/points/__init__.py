"""Cards: bands of each input, whose points add up to a score for two classes."""
