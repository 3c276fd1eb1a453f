"""Multinomial NUTS (Betancourt 2017), with U-turn checks between subtrees, for a whitened target.

It departs from the usual form in two ways, and neither changes the distribution of the draws:

- A step of angle `a` kicks by tan(a / 2) and drifts by sin(a). This leapfrog conserves a standard normal's energy
  exactly, so only the target's departure from one limits the step.
- Doubling also stops once it spans `horizon`. Under a normal target a trajectory is a rotation, and after a quarter
  turn its end is already independent of its start.
"""

import math

import numpy as np

from credibly.jit import jit
from credibly.sampler.target import WhitenedDensity, log_density

STATISTICS = ("lp__", "accept_stat__", "stepsize__", "treedepth__", "n_leapfrog__", "divergent__", "energy__")
DIVERGENT_ENERGY = 1000.0  # the error in energy that counts as a divergence, as in Stan

BACKWARD, FORWARD, CANDIDATE, CHOSEN = range(4)  # rows of `points`, each of which ends with its energy and log density
FIRST, LAST, SUM = range(3)  # the momenta that a subtree is known by
STEP, LARGEST_STEP, HORIZON, TARGET, ADAPTED = range(5)  # `tuning`; a target acceptance of 0 freezes the step
# `control`, which another thread may read and write: a request to stop, and counts of iterations and gradients
STOP, DONE, GRADIENTS = range(3)


@jit
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] = source[i]


@jit
def _merge(trees: np.ndarray, left: int) -> bool:
    """Join a subtree and the one after it. True if the whole, or either with the other's nearest point, turns back."""
    a, b = trees[left], trees[left + 1]
    whole_first = whole_last = left_first = left_last = right_first = right_last = 0.0
    for i in range(trees.shape[2]):
        whole, to_right, from_left = a[SUM, i] + b[SUM, i], a[SUM, i] + b[FIRST, i], a[LAST, i] + b[SUM, i]
        whole_first += whole * a[FIRST, i]
        whole_last += whole * b[LAST, i]
        left_first += to_right * a[FIRST, i]
        left_last += to_right * b[FIRST, i]
        right_first += from_left * a[LAST, i]
        right_last += from_left * b[LAST, i]
    for i in range(trees.shape[2]):
        a[SUM, i] += b[SUM, i]
    _copy(b[LAST], a[LAST])
    return min(whole_first, whole_last, left_first, left_last, right_first, right_last) <= 0


@jit
def _leapfrog(
    density: WhitenedDensity, points: np.ndarray, side: np.int64, p: np.ndarray, kick: float, drift: float
) -> float:
    """Move one end of the trajectory, and return its new energy."""
    x, gradient = points[side], points[side, len(p) :]
    for i in range(len(p)):
        p[i] += kick * gradient[i]
        x[i] += drift * p[i]
    value, kinetic = log_density(density, points, side), 0.0
    for i in range(len(p)):
        p[i] += kick * gradient[i]
        kinetic += p[i] * p[i]
    x[-2], x[-1] = 0.5 * kinetic - value, value
    return x[-2]


@jit
def _start_tree(p: np.ndarray, tree: np.ndarray) -> None:
    for part in range(3):
        _copy(p, tree[part])


@jit
def _transition(
    density: WhitenedDensity,
    points: np.ndarray,
    momenta: np.ndarray,
    trees: np.ndarray,
    rng: np.random.Generator,
    tuning: np.ndarray,
    control: np.ndarray,
) -> tuple[float, int, int, bool]:
    """Replace the chosen point by the next draw. Returns the mean acceptance, depth, steps, and whether it diverged."""
    kinetic = 0.0
    for i in range(momenta.shape[1]):
        momenta[BACKWARD, i] = momenta[FORWARD, i] = rng.standard_normal()
        kinetic += momenta[FORWARD, i] ** 2
    start = points[CHOSEN, -2] = 0.5 * kinetic - points[CHOSEN, -1]
    for end in range(2):
        _copy(points[CHOSEN], points[end])
    _start_tree(momenta[FORWARD], trees[0])

    kick, drift = math.tan(0.5 * tuning[STEP]), math.sin(tuning[STEP])
    log_weight, accepted, steps, depth = 0.0, 0.0, 0, 0
    while depth < len(trees) - 2:
        side = np.int64(rng.random() < 0.5)
        sign, new_log_weight, top = 2.0 * side - 1, -math.inf, 0
        _copy(momenta[1 - side], trees[0, FIRST])
        _copy(momenta[side], trees[0, LAST])
        for leaf in range(1 << depth):
            gain = start - _leapfrog(density, points, side, momenta[side], sign * kick, sign * drift)
            steps += 1
            if not -DIVERGENT_ENERGY < gain < math.inf or control[STOP]:
                return accepted / steps, depth, steps, True
            accepted += math.exp(min(gain, 0.0))
            new_log_weight = np.logaddexp(new_log_weight, gain)
            if leaf == 0 or rng.random() < math.exp(gain - new_log_weight):
                _copy(points[side], points[CANDIDATE])
            top += 1
            _start_tree(momenta[side], trees[top])
            # Each trailing one of the leaf's number closes a subtree.
            closing = leaf
            while closing & 1:
                closing, top = closing >> 1, top - 1
                if _merge(trees, top):
                    return accepted / steps, depth, steps, False
        if rng.random() < math.exp(new_log_weight - log_weight):
            _copy(points[CANDIDATE], points[CHOSEN])
        log_weight = np.logaddexp(log_weight, new_log_weight)
        depth += 1
        if (1 << (depth - 1)) * tuning[STEP] >= tuning[HORIZON] or _merge(trees, top - 1):
            break
    return accepted / steps, depth, steps, False


@jit
def run(
    density: WhitenedDensity,
    points: np.ndarray,
    momenta: np.ndarray,
    trees: np.ndarray,
    rng: np.random.Generator,
    tuning: np.ndarray,
    control: np.ndarray,
    statistics: np.ndarray,
    thin: int,
    record: tuple[np.ndarray, int, int, int],
) -> None:
    """Fill each row of `statistics` with a draw's.

    `record` is a table, how many rows to write, the first column to write, and the first entry of the point to take.
    """
    table, rows, column, entry = record
    points[CHOSEN, -1] = log_density(density, points, np.int64(CHOSEN))
    for draw in range(len(statistics)):
        diverged = False
        for _ in range(thin):
            step = tuning[STEP]
            acceptance, depth, steps, divergent = _transition(density, points, momenta, trees, rng, tuning, control)
            if control[STOP]:
                return
            diverged |= divergent  # thinning hides none
            control[DONE] += 1
            control[GRADIENTS] += steps
            if tuning[TARGET]:
                # Robbins-Monro. Rejections grow about as the step squared, which sets the gain.
                tuning[ADAPTED] += 1
                gain = 0.5 / (1 - tuning[TARGET]) / (tuning[ADAPTED] + 4) ** 0.75
                tuning[STEP] = min(
                    step * math.exp(max(gain * (acceptance - tuning[TARGET]), -1.0)), tuning[LARGEST_STEP]
                )
        point, out = points[CHOSEN], statistics[draw]
        out[0], out[1], out[2], out[3], out[4], out[5], out[6] = (
            point[-1],
            acceptance,
            step,
            depth,
            steps,
            diverged,
            point[-2],
        )
        for i in range(rows):
            table[i, column + draw] = point[entry + i]
