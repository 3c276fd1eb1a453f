"""Run many fits on any executor: threads by default, or a Dask cluster. Their warnings come back to the caller."""

import threading
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Protocol, TypeAlias, TypeVar

import numpy as np

from credibly.errors import ArgumentError, CrediblyWarning, listing, warn
from credibly.inference.settings import available_cores
from credibly.sampler.chains import INTERRUPTED

Key = TypeVar("Key")
Result = TypeVar("Result")
Recorded: TypeAlias = list[tuple[str, type[Warning]]]  # each warning's text and category
Outcome: TypeAlias = tuple[Result | BaseException, Recorded]


class Cluster(Protocol):
    """A Dask client, or anything else that offers an executor in the same way."""

    def get_executor(self, *, pure: bool) -> Executor: ...


ExecutorLike: TypeAlias = Executor | Cluster


class _WarningRecorder:
    """Records warnings by thread. `catch_warnings` acts on the whole process, so the jobs in one share a single use."""

    def __init__(self) -> None:
        self.lock, self.caught = threading.Lock(), ExitStack()
        self.by_thread: dict[int, Recorded] = {}

    def _record(self, show: Callable[..., None], message: Warning, category: type[Warning], *place: object) -> None:
        if (recorded := self.by_thread.get(threading.get_ident())) is None:
            show(message, category, *place)
        else:
            recorded.append((str(message), category))

    @contextmanager
    def recording(self, recorded: Recorded) -> Iterator[None]:
        thread = threading.get_ident()
        with self.lock:
            if not self.by_thread:
                self.caught.enter_context(warnings.catch_warnings(action="always", category=CrediblyWarning))
                warnings.showwarning = partial(self._record, warnings.showwarning)
            self.by_thread[thread] = recorded
        try:
            yield
        finally:
            with self.lock:
                del self.by_thread[thread]
                if not self.by_thread:
                    self.caught.close()


_RECORDER = _WarningRecorder()


def _attempt(work: Callable[..., Result], job: tuple[object, ...]) -> Outcome[Result]:
    recorded: Recorded = []
    with _RECORDER.recording(recorded):
        try:
            return work(*job), recorded
        except Exception as error:
            return error, recorded


def _submit(executor: Executor, call: Callable[[], Result]) -> Future[Result]:
    try:
        return executor.submit(call)
    except BrokenExecutor as error:  # a pool that has lost a process takes no more, but what it finished stands
        refused: Future[Result] = Future()
        refused.set_exception(error)
        return refused


def _outcomes(calls: Sequence[Callable[[], Outcome[Result]]], executor: ExecutorLike | None) -> list[Outcome[Result]]:
    if executor is None:
        interrupted = INTERRUPTED.get() or threading.Event()
        pool = ThreadPoolExecutor(available_cores(), initializer=INTERRUPTED.set, initargs=(interrupted,))
        try:
            return _outcomes(calls, pool)
        except BaseException:
            interrupted.set()
            raise
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
    if hasattr(executor, "get_executor"):
        executor = executor.get_executor(pure=False)
    if not isinstance(executor, Executor):
        raise ArgumentError(f"`executor` must be a concurrent.futures executor or a Dask client, not {executor!r:.60}.")
    futures: list[Future[Outcome[Result]]] = []
    try:
        futures += (_submit(executor, call) for call in calls)
        # A wait without end takes no Ctrl-C on Windows, and never sees a future that a closing pool has cancelled.
        while not all(future.done() for future in wait(futures, timeout=0.25).not_done):
            pass
    finally:
        for future in futures:
            future.cancel()
    errors = (CancelledError("It was cancelled.") if future.cancelled() else future.exception() for future in futures)
    return [(error, []) if error else future.result() for error, future in zip(errors, futures, strict=True)]


def run_each(
    work: Callable[..., Result],
    jobs: Sequence[tuple[object, ...]],
    executor: ExecutorLike | None = None,
    names: Sequence[object] = (),
) -> list[Result | BaseException]:
    """Each job's result, or else its error, in order. One failure doesn't stop the others.

    Each distinct warning is given once, at the end, after the `names` of the jobs that gave it.
    """
    outcomes = _outcomes([partial(_attempt, work, job) for job in jobs], executor)
    jobs_by_warning: dict[tuple[str, type[Warning]], list[object]] = {}
    for at, (_, recorded) in enumerate(outcomes):
        for warning in dict.fromkeys(recorded):
            jobs_by_warning.setdefault(warning, []).extend(names[at : at + 1])
    for (text, category), named in jobs_by_warning.items():
        warn(f"For {listing(named, 5)}: {text}" if named else text, category)
    return [result for result, _ in outcomes]


def run_named(
    work: Callable[..., Result],
    jobs: Mapping[Key, tuple[object, ...]],
    executor: ExecutorLike | None,
    fatal: tuple[type[Exception], ...] = (),
) -> tuple[dict[Key, Result], dict[Key, BaseException]]:
    """The results and the errors by name, with a warning for the errors.

    An error is raised if nothing succeeded, or if it is of a `fatal` type.
    """
    results: dict[Key, Result] = {}
    errors: dict[Key, BaseException] = {}
    by_cause: dict[str, list[Key]] = {}
    for name, result in zip(jobs, run_each(work, list(jobs.values()), executor, list(jobs)), strict=True):
        if isinstance(result, BaseException):
            errors[name] = result
            by_cause.setdefault(cause(result), []).append(name)
        else:
            results[name] = result
    for name, error in errors.items():
        if not results or isinstance(error, fatal):
            error.add_note(f"This was the fit for {listing([name])}.")
            raise error
    for text, names in by_cause.items():
        warn(f"The fit for {listing(names, 5)} failed and is left out. {text}")
    return results, errors


def cause(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def job_seed(seed: int | None, *key: int) -> int:
    """A seed of the job's own, so that its draws depend neither on the other jobs nor on where it runs."""
    return int(np.random.SeedSequence(seed, spawn_key=key).generate_state(1)[0] >> 1)
