"""Run chains on threads, with a progress bar and a way to interrupt. No draw depends on how many threads there are."""

import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import ContextVar
from dataclasses import dataclass
from threading import Event
from typing import Any, TypeVar

import numpy as np

from credibly.sampler import nuts
from credibly.sampler.chain import Chain, Plan
from credibly.sampler.modes import Search, search_modes
from credibly.sampler.start import Climber, Mode, Summit, dispersed
from credibly.sampler.target import Frame, Target

Result = TypeVar("Result")
SECONDS_BEFORE_PROGRESS, SECONDS_BETWEEN_LOOKS = 1.0, 0.1
NOTEBOOKS = ("ipykernel", "marimo")  # their streams deny being terminals, yet can redraw a line
# Ctrl-C reaches only the main thread. Whoever fits on other threads passes it on through this.
INTERRUPTED: ContextVar[Event | None] = ContextVar("interrupted", default=None)


@dataclass(frozen=True)
class Run:
    gradients: int
    warmup: int  # the longest of any chain
    search: Search

    @property
    def modes(self) -> tuple[int, ...]:
        """For each chain, the number of the mode that it started from."""
        return tuple(self.search.modes.index(mode) if mode else 0 for mode in self.search.chosen)


def _watched() -> bool:
    """Whether standard error is a terminal or a notebook's cell. In a log or a pipe, a bar would only be clutter."""
    stream = sys.stderr
    packages = {kind.__module__.partition(".")[0] for kind in type(stream).__mro__}
    return stream is not None and (stream.isatty() or not packages.isdisjoint(NOTEBOOKS))


class _Crew:
    """Threads that do the work while the calling thread stays free to show progress and to take Ctrl-C."""

    def __init__(self, threads: int, control: np.ndarray, plan: Plan, progress: bool) -> None:
        self.pool, self.control, self.plan, self.progress = ThreadPoolExecutor(threads), control, plan, progress
        self.began = time.perf_counter()
        self.bar: Any = None

    def __enter__(self) -> "_Crew":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self.control[:, nuts.STOP] = 1
        self.pool.shutdown(wait=failure is None, cancel_futures=True)
        if self.bar is not None:
            self.bar.close()

    def map(self, work: Callable[..., Result], *arguments: Iterable[Any]) -> list[Result]:
        futures = [self.pool.submit(work, *row) for row in zip(*arguments, strict=True)]
        while wait(futures, timeout=SECONDS_BETWEEN_LOOKS).not_done:
            if (interrupted := INTERRUPTED.get()) and interrupted.is_set():
                raise KeyboardInterrupt
            if self.progress and time.perf_counter() - self.began > SECONDS_BEFORE_PROGRESS and _watched():
                self._show()
        return [future.result() for future in futures]

    def _show(self) -> None:
        counts = self.control[:, nuts.DONE]  # negative until a chain's warm-up ends
        done = int(np.maximum(counts, 0).sum())
        if self.bar is None:
            from tqdm import tqdm

            layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed} so far, {remaining} to go"
            self.bar = tqdm(
                total=len(counts) * self.plan.draws * self.plan.thin,
                initial=done,
                leave=False,
                bar_format=layout,
                smoothing=0,
            )
        self.bar.n = done
        self.bar.set_description_str("Sampling" if done else "Warming up")


def run_chains(
    target: Target,
    plan: Plan,
    seed: np.random.SeedSequence,
    table: np.ndarray,
    *,
    threads: int,
    progress: bool = False,
    choose_starts: Callable[[np.ndarray], np.ndarray] = lambda starts: starts,
    search: Search | None = None,
) -> Run:
    """Fill the table, chain after chain along its columns. The sampler's statistics go in its last rows.

    A rerun takes the first run's `search` for modes.
    """
    count = table.shape[1] // plan.draws
    shared, *rngs = (np.random.default_rng(child) for child in seed.spawn(count + 1))
    control = np.zeros((count, 16), np.int64)  # wide, so that chains share no cache line
    control[:, nuts.DONE] = -(2**62)
    chains = [Chain(target, target.workspace(), plan, rng, row) for rng, row in zip(rngs, control, strict=True)]
    climbers = [Climber(target, chain.code, chain.control) for chain in chains]

    if target.spiked:
        search = Search(chosen=(None,) * count)

    def ascend(climber: Climber, start: np.ndarray, rng: np.random.Generator) -> tuple[Frame, Summit | None]:
        footing = climber.footing(start, rng)
        return footing, None if search else climber.climb(footing)

    def sample(chain: Chain, footing: Frame, mode: Mode | None, column: int) -> None:
        chain.start(mode.frame if mode else footing, at_mode=mode is not None)
        chain.warm_up()
        chain.control[nuts.DONE] = 0
        table[-len(nuts.STATISTICS) :, column : column + plan.draws] = chain.sample(table, column).T

    with _Crew(min(threads, count), control, plan, progress) as crew:
        starts = choose_starts(dispersed(target, count, shared))
        footings, summits = zip(*crew.map(ascend, climbers, starts, rngs), strict=True)
        search = search or crew.map(search_modes, climbers[:1], [summits], [shared])[0]
        crew.map(sample, chains, footings, search.chosen, range(0, table.shape[1], plan.draws))
    return Run(
        gradients=int(control[:, nuts.GRADIENTS].sum()),
        warmup=max(chain.warmed for chain in chains),
        search=search,
    )
