"""Huber's loss. Scoring a model needs this, and nothing else of the solver."""

import numpy as np

from lineal.arrays import Floats

CORNER = 1.345  # scales from the plane, where the loss turns from a square into a line


def sizes_of(residuals: Floats, weights: Floats | None, frequency: bool) -> Floats:
    """What is held against the scale. A precise row's residual counts as a larger one."""
    sizes = np.abs(residuals)
    if weights is not None and not frequency:
        sizes *= np.sqrt(weights)
    return sizes


def total_loss(sizes: Floats, counts: Floats | None, scale: float) -> float:
    """Σ count × Huber's loss, which is half of the square up to the corner."""
    cut = np.minimum(sizes, CORNER * scale)
    return float((sizes - cut / 2) @ (cut if counts is None else cut * counts))
