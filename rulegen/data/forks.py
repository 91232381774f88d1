"""Refusing to read a table in a forked process where Polars would wait for ever."""

import os
import threading
from functools import cache
from pathlib import Path

import polars as pl

from rulegen.support.diagnostics import RulegenError

_FORKED_WITHOUT_EXEC = 0x40  # PF_FORKNOEXEC, among the flags in proc_pid_stat(5)
_SECONDS_TO_ANSWER = 3.0


def refuse_dead_threads() -> None:
    if _has_lost_threads(os.getpid()):
        raise RulegenError(
            "this process was forked from one that had used Polars, whose threads do not survive "
            "a fork, so it cannot read tables. Start workers with "
            'multiprocessing.get_context("spawn") or joblib, or use threads'
        )


@cache
def _has_lost_threads(_pid: int) -> bool:
    """Whether a forked process gets no answer from Polars. Only on Linux is forking the default."""
    try:
        flags = int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6])
    except (OSError, IndexError, ValueError):
        return False
    if not flags & _FORKED_WITHOUT_EXEC:
        return False
    probe = threading.Thread(target=_run_small_query, daemon=True)
    probe.start()
    probe.join(_SECONDS_TO_ANSWER)
    return probe.is_alive()


def _run_small_query() -> None:
    pl.LazyFrame({"x": [1, 2]}).group_by("x").len().collect()
