"""From plots to one value a line."""

import numpy as np


def indicators(labels: np.ndarray) -> np.ndarray:
    """One column a level, centred so that all zeros is the average level."""
    levels, level = np.unique(labels, return_inverse=True)
    return np.eye(len(levels))[level] - 1 / len(levels)


def line_values(line: np.ndarray, lines: int, values: np.ndarray, factors: list[np.ndarray]) -> tuple[np.ndarray, bool]:
    """Least-squares fit of value = line + factors; each line is reported at the factors' average.

    `line` numbers each plot's line, and each factor holds a label or a float for each plot. Also says whether the
    plots could separate the first factor from the lines.
    """
    # Sorted, so that sums do not depend on the order of the rows.
    rows = np.flatnonzero(~np.isnan(values))
    rows = rows[np.lexsort([values[rows], *(factor[rows] for factor in factors), line[rows]])]
    result = np.full(lines, np.nan)
    if not len(rows):
        return result, True
    present, starts, plots = np.unique(line[rows], return_index=True, return_counts=True)
    blocks = [(f[rows] - f[rows].mean())[:, None] if f.dtype == float else indicators(f[rows]) for f in factors]
    table = np.column_stack([values[rows], *blocks])
    means = np.add.reduceat(table, starts) / plots[:, None]
    connected = True
    if blocks:
        within = table - np.repeat(means, plots, axis=0)
        products = within.T @ within
        tolerance = 1e-9 * max(1.0, np.trace(products[1:, 1:]))
        strengths, directions = np.linalg.eigh(products[1:, 1:])
        directions, strengths = directions[:, strengths > tolerance], strengths[strengths > tolerance]
        means[:, 0] -= means[:, 1:] @ (directions @ (directions.T @ products[1:, 0] / strengths))
        levels = blocks[0].shape[1]
        connected = np.linalg.matrix_rank(products[1 : levels + 1, 1 : levels + 1], tolerance) >= levels - 1
    result[present] = without_noise(means[:, 0], like=means[:, 0])
    return result, bool(connected)


def without_noise(values: np.ndarray, like: np.ndarray) -> np.ndarray:
    """Round far below the spread of `like`, so that values which are equal but for rounding error share a rank."""
    spread = max(float(np.ptp(like)), 1e-4 * float(np.abs(like).max())) or 1.0
    return values.round(9 - int(np.floor(np.log10(spread)))) + 0.0
