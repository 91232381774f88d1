"""Sharing independent pieces of work among threads. Results never depend on how many there are."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any, TypeAlias

import polars as pl
from threadpoolctl import ThreadpoolController

from rulegen.learner import tuning

Each: TypeAlias = Callable[..., Iterable[Any]]  # a `map`
_TICK = 0.1  # seconds
_libraries = cache(ThreadpoolController)  # finding those that are loaded takes milliseconds


def limit_matrix_threads() -> AbstractContextManager[object]:
    """On a busy machine, NumPy's threads spin for far longer than a small product takes."""
    limit: AbstractContextManager[object] = _libraries().limit(limits=1, user_api="blas")
    return limit


@contextmanager
def workers(threads: int | None, n_cells: int) -> Iterator[Each]:
    """By default as many threads as Polars has, which respects a container's limits.

    A kernel does not see Ctrl-C, so long work leaves the main thread even if it gets only one.
    In short work the main thread takes part, as waking a thread costs as much as a small tree.
    """
    threads = threads or min(pl.thread_pool_size(), tuning.MOST_THREADS)
    is_short = n_cells < tuning.LONG_WORK
    if is_short and (threads == 1 or n_cells < tuning.WORTH_THREADS):
        yield map
        return
    pool = ThreadPoolExecutor(threads)

    def each(function: Callable[..., Any], *arguments: Iterable[Any]) -> list[Any]:
        jobs = list(zip(*arguments, strict=True))
        waiting, results = enumerate(jobs), [None] * len(jobs)

        def work() -> None:
            for place, given in waiting:
                results[place] = function(*given)

        n_helpers = min(threads, len(jobs)) - (1 if is_short else 0)
        helpers = [pool.submit(work) for _ in range(n_helpers)]
        try:
            if is_short:
                work()
                helpers = [helper for helper in helpers if not helper.cancel()]
            # Under Polars' handler, Ctrl-C would not end a wait that has no time limit.
            while wait(helpers, _TICK).not_done:
                pass
        finally:
            list(waiting)  # after an error or Ctrl-C, no further job begins
        for helper in helpers:
            helper.result()  # raises what it raised
        return results

    try:
        yield each
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
