"""value = line + factors, with every effect fixed."""

import numpy as np

from qtlcli.mixed.fixed import indicators, meaningful_decimals


def least_squares_means(
    line: np.ndarray, lines: int, values: np.ndarray, factors: list[np.ndarray]
) -> tuple[np.ndarray, bool]:
    """Each line at the factors' average, and whether the plots could separate the first factor from the lines.

    `line` numbers each plot's line, and each factor holds a label or a float for each plot.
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
    result[present] = means[:, 0].round(meaningful_decimals(means[:, 0])) + 0.0
    return result, bool(connected)
