"""The scale on which a trait with heavy tails suits a model of normal residuals."""

import numpy as np
from scipy.special import ndtri


def normal_scores(values: np.ndarray) -> np.ndarray:
    """The normal quantile of each value's midrank."""
    _, index, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ndtri((np.cumsum(counts) - counts / 2) / len(values))[index]
