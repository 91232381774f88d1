"""Moved; kept until its last callers have followed."""

from rulegen.learner.tree.candidates import Candidates as Candidates
from rulegen.learner.tree.candidates import join_candidates as joined
from rulegen.learner.tree.candidates import single_tests as single_tests
from rulegen.learner.tree.candidates import traits as traits

__all__ = ["Candidates", "joined", "single_tests", "traits"]
