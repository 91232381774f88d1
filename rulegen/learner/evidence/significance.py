"""Moved; kept until its last callers have followed."""

from rulegen.learner.select.significance import has_evidence as has_evidence

__all__ = ["has_evidence"]
