"""The Kalman filter of an ARMA process that isn't observed at every step, and its derivatives.

A residual is r[t] = e[t] + ma @ x, where e[t] = ar @ x + innovation and the state x is e[t - 1], e[t - 2] and so on.
The state is 0 where a series starts. Variances are in units of the innovations' variance.
"""

from typing import Any

import numpy as np
from numba import carray

from credibly.jit import jit
from credibly.kernel.expr import Expr, as_expr, scatter
from credibly.kernel.stages import Stage

OBSERVED, START = 1, 2  # the bits of a step's flags
NEGLIGIBLE = 1e-20  # a variance of the state that rounding would hide


@jit
def _filter(
    flags: np.ndarray,
    residuals: np.ndarray,
    shifts: np.ndarray,
    weights: np.ndarray,
    out: np.ndarray,
    tape: np.ndarray,
) -> None:
    """Write each step's mean and variance, given the observed steps before it, to the two rows of `out`.

    The rows of `weights` are ar and ma. `shifts` are the innovations' means, or empty for 0. Unless `tape` is empty, it
    gets for each step the state's covariance (if it is uncertain), then its mean, then whether it is uncertain.
    """
    lags = weights.shape[1]
    x, p, c, u = np.zeros(lags), np.zeros((lags, lags)), np.zeros(lags), np.zeros(lags)
    h, uncertain = weights[0] + weights[1], False
    for t in range(len(flags)):
        observed, shift = int(flags[t]) & OBSERVED, shifts[t] if len(shifts) else 0.0
        if int(flags[t]) & START:
            x[:], p[:], uncertain = 0.0, 0.0, False
        if len(tape):
            tape[t, lags + 1, 0] = uncertain
            for i in range(lags):
                tape[t, lags, i] = x[i]
                for j in range(lags * uncertain):
                    tape[t, i, j] = p[i, j]
        mean, variance = shift, 1.0
        for i in range(lags):
            mean += h[i] * x[i]
        for i in range(lags * uncertain):
            total = 0.0
            for j in range(lags):
                total += p[i, j] * h[j]
            c[i] = total  # the covariance of the state with this residual
            variance += h[i] * total
        out[0, t], out[1, t] = mean, variance
        if observed and uncertain:
            for i in range(lags):
                gain = c[i] / variance
                x[i] += gain * (residuals[t] - mean)
                for j in range(lags):
                    p[i, j] -= gain * c[j]
        # e[t] is r[t] - ma @ x where r[t] is known, and otherwise ar @ x + innovation.
        sign, newest, spread = (-1.0, residuals[t], 0.0) if observed else (1.0, shift, 1.0)
        for i in range(lags):
            newest += sign * weights[observed, i] * x[i]
        for i in range(lags - 1, 0, -1):
            x[i] = x[i - 1]
        x[0] = newest
        if uncertain or not observed:
            for i in range(lags):
                total = 0.0
                for j in range(lags):
                    total += p[i, j] * weights[observed, j]
                u[i] = sign * total
                spread += weights[observed, i] * total
            trace = spread
            for i in range(lags - 1, 0, -1):
                for j in range(lags - 1):
                    p[i, j + 1] = p[i - 1, j]
                trace += abs(p[i, i])
            p[0, 0] = spread
            for i in range(1, lags):
                p[0, i] = p[i, 0] = u[i - 1]
            uncertain = not abs(trace) < NEGLIGIBLE
            if not uncertain:
                p[:] = 0.0


@jit
def _is_invertible(ma: np.ndarray) -> bool:
    """Whether 1 + ma[0] z + ma[1] z^2 + ... has no root inside the unit circle, by the Schur-Cohn recursion."""
    reduced = np.empty((len(ma) + 1, len(ma)))  # a row for each degree
    reduced[len(ma)] = ma
    for last in range(len(ma) - 1, -1, -1):
        reflection = reduced[last + 1, last]
        if not abs(reflection) < 1:
            return False
        for i in range(last):
            reduced[last, i] = reduced[last + 1, i] - reflection * reduced[last + 1, last - 1 - i]
            reduced[last, i] /= 1 - reflection**2
    return True


def _forward(source: Any, length: int, data: Any, target: Any, _: Any, __: Any) -> None:
    """From ar, ma and the residuals to the means and the variances. The data is the count of lags, then the flags."""
    lags = int(data[0])
    steps, weights = length - 2 * lags, carray(source, (2, lags))
    flags, residuals = carray(data, steps + 1)[1:], carray(source, length)[2 * lags :]
    _filter(flags, residuals, np.empty(0), weights, carray(target, (2, steps)), np.empty((0, 0, 0)))
    # A moving average that isn't invertible mimics one that is. Without gaps its errors explode, which rules it out.
    if not _is_invertible(weights[1]):
        carray(target, (2, steps))[1] = np.inf


def _reverse(source: Any, length: int, data: Any, target: Any, _: Any, adjoint: Any) -> None:
    """Each statement of `_filter` undone, from the last step to the first. A name with _bar is an adjoint."""
    lags = int(data[0])
    steps, weights = length - 2 * lags, carray(source, (2, lags))
    flags, residuals = carray(data, steps + 1)[1:], carray(source, length)[2 * lags :]
    out, tape = np.empty((2, steps)), np.empty((steps, lags + 2, lags))
    _filter(flags, residuals, np.empty(0), weights, out, tape)
    out_bar, weights_bar = carray(adjoint, (2, steps)), carray(target, (2, lags))
    residuals_bar, h = carray(target, length)[2 * lags :], weights[0] + weights[1]
    x_bar, p_bar, weights_bar[:] = np.zeros(lags), np.zeros((lags + 1, lags + 1)), 0.0  # p_bar has a margin of 0
    c, c_bar, u_bar, h_bar = np.zeros(lags), np.zeros(lags), np.zeros(lags), np.zeros(lags)
    for t in range(steps - 1, -1, -1):
        observed, uncertain = int(flags[t]) & OBSERVED, tape[t, lags + 1, 0] != 0
        sign, newest_bar = -1.0 if observed else 1.0, x_bar[0]
        mean_bar, variance_bar, residual_bar = out_bar[0, t], out_bar[1, t], observed * newest_bar
        for i in range(lags):
            x_bar[i] = newest_bar * sign * weights[observed, i] + (x_bar[i + 1] if i + 1 < lags else 0.0)
            weights_bar[observed, i] += sign * newest_bar * tape[t, lags, i]
        if uncertain:
            # Where r[t] isn't known there is no update, which a precision of 0 expresses.
            precision, error = (1 / out[1, t], residuals[t] - out[0, t]) if observed else (0.0, 0.0)
            spread_bar, along = p_bar[0, 0], 0.0
            for i in range(lags):
                total = 0.0
                for j in range(lags):
                    total += tape[t, i, j] * h[j]
                c[i] = total
                u_bar[i] = spread_bar * sign * weights[observed, i] + p_bar[0, i + 1] + p_bar[i + 1, 0]
                along += x_bar[i] * c[i]
            for i in range(lags):
                total = newest_bar * c[i] * error * precision
                for j in range(lags):
                    updated = tape[t, i, j] - c[i] * c[j] * precision
                    total += updated * (u_bar[j] + spread_bar * sign * weights[observed, j])
                for j in range(lags):
                    p_bar[i, j] = p_bar[i + 1, j + 1] + u_bar[i] * sign * weights[observed, j]
                weights_bar[observed, i] += sign * total
            residual_bar += along * precision
            mean_bar -= along * precision
            variance_bar -= along * error * precision**2
            for i in range(lags):
                total = 0.0
                for j in range(lags):
                    total += (p_bar[i, j] + p_bar[j, i]) * c[j]
                c_bar[i] = (x_bar[i] * error - total) * precision
                variance_bar += 0.5 * c[i] * total * precision**2
            for i in range(lags):
                c_bar[i] += variance_bar * h[i]
                h_bar[i] += variance_bar * c[i]
                for j in range(lags):
                    h_bar[j] += c_bar[i] * tape[t, i, j]
                    p_bar[i, j] += c_bar[i] * h[j]
        elif t + 1 < steps and tape[t + 1, lags + 1, 0]:
            p_bar[:] = 0.0
        residuals_bar[t] = residual_bar
        for i in range(lags):
            h_bar[i] += mean_bar * tape[t, lags, i]
            x_bar[i] = 0.0 if int(flags[t]) & START else x_bar[i] + mean_bar * h[i]
    for i in range(lags):
        weights_bar[0, i] += h_bar[i]
        weights_bar[1, i] += h_bar[i]


_STAGE = Stage(_forward, _reverse)


def traced(
    flags: np.ndarray, places: np.ndarray, residuals: Expr, ar: Expr | None, ma: Expr | None
) -> tuple[Expr, Expr]:
    """For the sampler: the mean and the variance of each residual, whose step is at its entry of `places`."""
    sizes = [0 if each is None else each.size or 0 for each in (ar, ma)]
    lags, steps = max(sizes), len(flags)
    source = scatter(residuals, 2 * lags + places, 2 * lags + steps)
    for row, (vector, size) in enumerate(zip((ar, ma), sizes, strict=True)):
        if vector is not None:
            source += scatter(vector, row * lags + np.arange(size), 2 * lags + steps)
    result = _STAGE(as_expr(source), np.append(lags, flags), 2 * steps)
    return result[places], result[steps + places]


@jit
def filtered(
    flags: np.ndarray, residuals: np.ndarray, shifts: np.ndarray, weights: np.ndarray, places: np.ndarray
) -> np.ndarray:
    """For many draws: the means and the variances at `places`, each as places by draws.

    `residuals` and `shifts` are steps by draws, and `weights` is draws by 2 by lags. The filter is linear, so with
    random innovations as `shifts`, the means are a draw of the residuals given the observed ones before each.
    """
    out, result = np.empty((2, len(flags))), np.empty((2, len(places), len(weights)))
    for draw in range(len(weights)):
        _filter(flags, residuals[:, draw].copy(), shifts[:, draw].copy(), weights[draw], out, np.empty((0, 0, 0)))
        for at, place in enumerate(places):
            result[0, at, draw], result[1, at, draw] = out[0, place], out[1, place]
    return result
