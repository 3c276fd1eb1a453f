"""Run chains on threads, with a progress bar and a way to interrupt. No draw depends on how many threads there are."""

import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import ContextVar
from functools import partial
from threading import Event
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from credibly.sampler import nuts
from credibly.sampler.chain import Chain, Plan, Start
from credibly.sampler.target import Code, Target

if TYPE_CHECKING:
    from tqdm import tqdm

Result = TypeVar("Result")
SECONDS_BEFORE_PROGRESS = 1.0  # a quicker fit shows no bar
SECONDS_BETWEEN_LOOKS = 0.1  # how often the calling thread redraws the bar and looks for an interruption
NOTEBOOKS = ("ipykernel", "marimo")  # their streams deny being terminals, yet can redraw a line
WARMING_UP = -(2**62)  # a chain counts its iterations from here, so the count is negative until it is reset to 0
# Ctrl-C reaches only the main thread. Whoever fits on other threads passes it on through this.
INTERRUPTED: ContextVar[Event | None] = ContextVar("interrupted", default=None)


class Worker(NamedTuple):
    """One chain's copy of the compiled code, and the counters through which it is watched and stopped."""

    code: Code
    control: np.ndarray

    @classmethod
    def of(cls, target: Target) -> "Worker":
        control = np.zeros(16, np.int64)  # longer than it need be, so that no two chains write to one cache line
        control[nuts.DONE] = WARMING_UP
        return cls(target.workspace(), control)


def _watched() -> bool:
    """Whether standard error is a terminal or a notebook's cell. In a log or a pipe, a bar would only be clutter."""
    stream = sys.stderr
    packages = {kind.__module__.partition(".")[0] for kind in type(stream).__mro__}
    return stream is not None and (stream.isatty() or not packages.isdisjoint(NOTEBOOKS))


class Pool:
    """Threads that work on a target while the calling thread stays free to show progress and to take Ctrl-C."""

    def __init__(self, target: Target, chains: int, *, threads: int = 1, progress: bool = False) -> None:
        self.target, self.workers = target, [Worker.of(target) for _ in range(chains)]
        self._executor, self._progress = ThreadPoolExecutor(min(threads, chains)), progress
        self._began = time.perf_counter()
        self._iterations = 1  # of each chain, after its warm-up
        self._bar: tqdm | None = None

    def __enter__(self) -> "Pool":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        for worker in self.workers:
            worker.control[nuts.STOP] = 1
        self._executor.shutdown(wait=failure is None, cancel_futures=True)
        self._close_bar()

    @property
    def gradients(self) -> int:
        """How many have been computed so far."""
        return sum(int(worker.control[nuts.GRADIENTS]) for worker in self.workers)

    def run(self, jobs: Iterable[Callable[[], Result]]) -> list[Result]:
        futures = [self._executor.submit(job) for job in jobs]
        while wait(futures, timeout=SECONDS_BETWEEN_LOOKS).not_done:
            if (interrupted := INTERRUPTED.get()) and interrupted.is_set():
                raise KeyboardInterrupt
            if self._progress and time.perf_counter() - self._began > SECONDS_BEFORE_PROGRESS and _watched():
                self._show()
        return [future.result() for future in futures]

    def sample(self, starts: Sequence[Start], plan: Plan, seed: np.random.SeedSequence, table: np.ndarray) -> int:
        """Warm up and run a chain from each start. Returns the length of the longest warm-up.

        The chains fill the table's columns one after another. The recorded values go in its first rows, and the
        sampler's statistics in its last.
        """

        def one_chain(worker: Worker, start: Start, own_seed: np.random.SeedSequence, column: int) -> int:
            chain = Chain(self.target, worker.code, plan, np.random.default_rng(own_seed), worker.control)
            chain.start(start)
            chain.warm_up()
            worker.control[nuts.DONE] = 0
            table[-len(nuts.STATISTICS) :, column : column + plan.draws] = chain.sample(table, column).T
            return chain.warmed

        self._iterations = plan.draws * plan.thin
        columns = range(0, table.shape[1], plan.draws)
        rows = zip(self.workers, starts, seed.spawn(len(starts)), columns, strict=True)
        warmups = self.run(partial(one_chain, *row) for row in rows)
        self._close_bar()
        for worker in self.workers:
            worker.control[nuts.DONE] = WARMING_UP
        return max(warmups)

    def _show(self) -> None:
        done = sum(max(int(worker.control[nuts.DONE]), 0) for worker in self.workers)
        total = len(self.workers) * self._iterations
        if self._bar is None:
            from tqdm import tqdm

            layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed} so far, {remaining} to go"
            self._bar = tqdm(total=total, initial=done, leave=False, bar_format=layout, smoothing=0)
        self._bar.n, self._bar.total = done, total
        self._bar.set_description_str("Sampling" if done else "Warming up")

    def _close_bar(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


def empty_table(rows: int, draws: int) -> np.ndarray:
    """Room for this many values at each draw, followed by the sampler's statistics."""
    return np.zeros((rows + len(nuts.STATISTICS), draws))


def statistics_in(table: np.ndarray) -> dict[str, np.ndarray]:
    """Views of a table's last rows, by name."""
    return dict(zip(nuts.STATISTICS, table[-len(nuts.STATISTICS) :], strict=True))
