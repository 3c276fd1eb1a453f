"""A check of compiled code's gradient."""

import numpy as np


def assert_gradient(code, position, step=1e-5):
    """Against central differences, whose own error is near step^2."""
    _, slope = code(position)
    differences = [
        (code(position + move)[0] - code(position - move)[0]) / (2 * step) for move in step * np.eye(len(position))
    ]
    assert np.isfinite(differences).all()
    np.testing.assert_allclose(
        slope[: len(position)], differences, rtol=1e-5, atol=1e-6 * (1 + np.abs(differences).max())
    )
