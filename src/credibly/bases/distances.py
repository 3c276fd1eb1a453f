"""The least and greatest distances between distinct, sorted points, in memory that is linear in their number."""

import numpy as np

from credibly.bases.inputs import in_blocks


def least_distance(points: np.ndarray) -> float:
    if points.shape[1] == 1:
        return float(np.diff(points[:, 0]).min())
    from scipy.spatial import KDTree

    return float(KDTree(points, balanced_tree=False).query(points, k=[2])[0].min())


def greatest_distance(points: np.ndarray) -> float:
    if points.shape[1] == 1:
        return float(points[-1, 0] - points[0, 0])
    from scipy.spatial.distance import cdist

    radii = np.linalg.norm(points - (points.min(axis=0) + points.max(axis=0)) / 2, axis=1)
    found = cdist(points[[radii.argmax()]], points).max()
    outer = points[radii + radii.max() >= found * (1 - 1e-6)]  # No other point can be an end of a longer line.
    return float(in_blocks(lambda block: cdist(block, outer).max(axis=1, keepdims=True), outer, 1, len(outer)).max())
