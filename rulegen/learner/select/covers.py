"""Moved; kept until its last callers have followed."""

from rulegen.learner.tree.covers import covers_of as covers_of

__all__ = ["covers_of"]
