"""Runs the engine off the calling thread, which stays free to draw progress and to take Ctrl-C."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

POLL_SECONDS = 0.1


class Worker:
    """A fresh thread also keeps a forked child clear of the OpenMP threads that only its parent had."""

    def __init__(self) -> None:
        self.stop = np.zeros(1, np.intc)
        self._pool = ThreadPoolExecutor(1, "mismeasure")

    def __enter__(self) -> Worker:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop[0] = 1
        self._pool.shutdown(wait=False)

    def run(self, job: Callable[[], None], meanwhile: Callable[[], None] = lambda: None) -> None:
        future = self._pool.submit(job)
        while wait([future], POLL_SECONDS).not_done:
            meanwhile()
        future.result()


def available_threads() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


_lock = threading.Lock()
_limit = ExitStack()
_users = 0
_controller = cache(ThreadpoolController)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """BLAS's own threads would change the rounding, and so the draws. The last fit to end lifts the limit."""
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()
