"""Run many fits on any executor: threads by default, or a Dask cluster."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

from credibly.errors import ArgumentError
from credibly.fit.settings import available_cores
from credibly.sampler.chains import INTERRUPTED

Result = TypeVar("Result")


def run_each(
    work: Callable[..., Result], jobs: Sequence[tuple[Any, ...]], executor: Any = None
) -> list[Result | BaseException]:
    """Each job's result, or else its error, in order. One failure doesn't stop the others."""
    if executor is None:
        interrupted = threading.Event()
        pool = ThreadPoolExecutor(available_cores(), initializer=INTERRUPTED.set, initargs=(interrupted,))
        try:
            return run_each(work, jobs, pool)
        finally:
            interrupted.set()
            pool.shutdown(wait=False, cancel_futures=True)
    if hasattr(executor, "get_executor"):
        executor = executor.get_executor(pure=False)
    if not isinstance(executor, Executor):
        raise ArgumentError(f"`executor` must be a concurrent.futures executor or a Dask client, not {executor!r:.60}.")
    futures: list[Future[Result]] = []
    try:
        futures += (executor.submit(work, *job) for job in jobs)
        while wait(futures, timeout=0.25).not_done:  # a wait without end takes no Ctrl-C on Windows
            pass
    finally:
        for future in futures:
            future.cancel()
    return [future.exception() or future.result() for future in futures]
