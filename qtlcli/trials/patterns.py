"""What a column's pattern over lines and environments shows: whether it was assigned by someone, or measured.

Every argument has one code a plot, from 0.
"""

import numpy as np
from scipy.special import fdtrc, gammainc

from qtlcli.data.plots import combined


def levels(codes: np.ndarray) -> int:
    return int(np.count_nonzero(np.bincount(codes[codes >= 0])))


def is_nested(codes: np.ndarray, outer: np.ndarray) -> bool:
    """Whether each level of `codes` lies in one level of `outer`."""
    return levels(combined(codes, outer)) == levels(codes[outer >= 0])


def spanning(codes: np.ndarray, line: np.ndarray) -> np.ndarray:
    """Which lines occur in several levels."""
    cells = combined(line, codes)
    first = np.unique(cells, return_index=True)[1]
    return np.bincount(line[first[cells[first] >= 0]], minlength=line.max() + 1) > 1


def usual_rows(codes: np.ndarray, group: np.ndarray) -> np.ndarray:
    """For each level of `group`, a row with its commonest code; -1 if it has none."""
    cell, result = combined(group, codes), np.full(group.max() + 1, -1)
    rows = np.flatnonzero(cell >= 0)
    rows = rows[np.lexsort((-codes[rows], np.bincount(cell[rows])[cell[rows]]))]
    result[group[rows]] = rows
    return result


def checks(line: np.ndarray) -> np.ndarray:
    """Which lines have clearly more plots than the usual one."""
    plots = np.bincount(line)
    return plots > 1.5 * np.median(plots[plots > 0])


def follows_lines(codes: np.ndarray, line: np.ndarray) -> bool:
    """Whether most lines keep to one level."""
    return bool(spanning(codes, line).sum() < 0.25 * levels(line))


def is_joined_by_checks(codes: np.ndarray, line: np.ndarray) -> bool:
    """Whether lines with extra plots occur in several levels. Then the levels are places, not properties of lines."""
    several = spanning(codes, line)
    return bool(several.any() and checks(line)[several].mean() > 0.5)


def is_balanced(codes: np.ndarray, line: np.ndarray, environment: np.ndarray) -> bool:
    """Whether lines meet the levels as only a plan would have them do: once each, or equally often."""
    entry = combined(line, environment)
    cell, level = combined(entry, codes), combined(environment, codes)
    expected = _pairs(entry) * _pairs(level) / max(_pairs(environment), 1)
    if expected >= 5 and _pairs(cell) <= 0.05 * expected:
        return True
    plots, level_of = np.bincount(cell), level[np.unique(cell, return_index=True)[1]]
    usual = np.rint(np.bincount(level) / np.bincount(level_of))[level_of]
    if len(plots) >= 1.5 * levels(entry) and (plots == usual).mean() > 0.85 and (usual > 1).mean() > 0.3:
        return True
    # One check in every trial.
    count, each = levels(codes), combined(line, codes)
    met = np.bincount(line[np.unique(each, return_index=True)[1]], minlength=line.max() + 1)
    return bool(count >= 4 and ((met == count) & (np.bincount(line) == count) & checks(line)).any())


def is_even(numbers: np.ndarray, environment: np.ndarray) -> bool:
    """Whether whole numbers fill their range in each environment far more evenly than chance would."""
    low, high = np.full(environment.max() + 1, np.inf), np.full(environment.max() + 1, -np.inf)
    np.minimum.at(low, environment, numbers)
    np.maximum.at(high, environment, numbers)
    plots, span = np.bincount(environment), (high - low + 1).clip(1)
    cell = combined(environment, np.unique(numbers, return_inverse=True)[1])
    squares = np.bincount(environment, np.bincount(cell)[cell])
    statistic, freedom = (squares * span / plots.clip(1) - plots).sum(), (span - 1).sum()
    return bool(freedom >= 4 and statistic < 0.5 * freedom and gammainc(freedom / 2, (statistic + 0.2) / 2) < 2e-4)


def is_grid(
    row: np.ndarray, column: np.ndarray, environment: np.ndarray, line: np.ndarray, least_filled: float
) -> bool:
    """Whether the two give nearly every plot a place of its own in its environment, and fill that share of them.

    Rows of one line in one place are readings of one plot.
    """
    place = combined(environment, row, column)
    rows, columns = (
        np.bincount(environment[np.unique(combined(environment, own + 1), return_index=True)[1]])
        for own in (row, column)
    )
    return levels(place) >= max(0.9 * levels(combined(place, line)), least_filled * int(rows @ columns), 1)


def separate_sets(environment: np.ndarray, line: np.ndarray) -> int:
    """Into how many sets the environments fall that share no line."""
    count = levels(environment)
    if np.bincount(line[np.unique(combined(line, environment), return_index=True)[1]]).max() == count:
        return 1
    from scipy.sparse import coo_array, csgraph

    ends = combined(environment), count + combined(line)
    links = coo_array((np.ones(len(line)), ends), shape=(count + levels(line),) * 2)
    return int(csgraph.connected_components(links, directed=False)[0])


def analysis_of_variance(values: np.ndarray, codes: np.ndarray, within: np.ndarray) -> tuple[float, float]:
    """Inside the levels of `within`: the variance between levels over that within them, and the p-value of 0."""
    known = ~np.isnan(values) & (codes >= 0)
    values, outer = values[known], combined(within[known])
    inner = combined(outer, codes[known])
    between_df, error_df = levels(inner) - levels(outer), len(values) - levels(inner)
    if min(between_df, error_df) < 1:
        return 0.0, 1.0
    total, error = ((deviations(values, own) ** 2).sum() for own in (outer, inner))
    ratio = (total - error) / between_df / max(error / error_df, 1e-12 * total, 1e-300)
    return max(ratio - 1, 0) * levels(inner) / len(values), float(fdtrc(between_df, error_df, max(ratio, 0)))


def commonest_share(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """By level: the share of its plots that have its commonest value."""
    tie, most = combined(codes, np.unique(values, return_inverse=True)[1]), np.zeros(codes.max() + 1, int)
    np.maximum.at(most, codes, np.bincount(tie)[tie])
    return most / np.bincount(codes)


def means(values: np.ndarray, codes: np.ndarray, count: int = 0) -> np.ndarray:
    """By level; NaN for one that is empty."""
    plots = np.bincount(codes, minlength=count)
    return np.bincount(codes, values, count) / np.where(plots, plots, np.nan)


def deviations(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """From the mean of their level."""
    return values - means(values, codes)[codes]


def _pairs(codes: np.ndarray) -> float:
    sizes = np.bincount(codes).astype(float)
    return float((sizes * (sizes - 1)).sum() / 2)
