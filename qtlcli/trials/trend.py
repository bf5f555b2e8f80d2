"""A smooth field trend: P-splines split into five terms, after Lee, Durban and Eilers (2013), as in SpATS."""

import numpy as np

from qtlcli.data.plots import combined
from qtlcli.mixed.components import Strata, Term

LEAST_PLOTS = 20
_MOST_SEGMENTS, _MOST_IN_INTERACTION = 20, 5


def trend_terms(position: np.ndarray) -> dict[str, Term]:
    """For one field's plots (plots x (row, column)): the smooth terms, and an effect of each row and column."""
    terms, linear, curves = {}, {}, {}
    for name, along in zip(("row", "column"), position.T):
        distinct, codes = np.unique(along, return_inverse=True)
        if 1 < len(distinct) <= len(along) / 2:
            terms[f"field {name}"] = Term(levels=combined(codes), strata=Strata(np.zeros(len(distinct), int)))
        if len(distinct) >= 4:
            place = (along - distinct[0]) / np.ptp(distinct)
            linear[name] = (place - place.mean()) / place.std()
            curves[name] = place, len(distinct)
    smooth = {}
    for name, (place, count) in curves.items():
        basis, penalty = _spline(place, min(count // 2, _MOST_SEGMENTS))
        smooth[f"trend over {name}s"] = basis / np.sqrt(penalty)
        for other in linear.keys() - {name}:
            smooth[f"trend over {name}s x {other}"] = linear[other][:, None] * basis / np.sqrt(penalty)
    if len(curves) == 2:
        (rows, one), (columns, other_one) = (
            _spline(place, min(max(count // 3, 2), _MOST_IN_INTERACTION)) for place, count in curves.values()
        )
        product = rows[:, :, None] * columns[:, None, :] / np.sqrt(one[:, None] + other_one)
        smooth["trend over rows x columns"] = product.reshape(len(position), -1)
        linear["both"] = linear["row"] * linear["column"]
    for name, basis in smooth.items():
        basis = basis - basis.mean(axis=0)
        scaled = basis / np.sqrt((basis**2).sum(axis=1).mean())  # so that its variance is that among the plots
        terms[name] = Term(columns=scaled, strata=Strata(np.zeros(basis.shape[1], int)))
    return terms | ({"slope": Term(columns=np.column_stack(list(linear.values())))} if linear else {})


def _spline(place: np.ndarray, segments: int) -> tuple[np.ndarray, np.ndarray]:
    """Cubic B-splines on 0 to 1, rotated so that the penalty on second differences is diagonal, less its null space."""
    distance = np.abs(place[:, None] * segments - np.arange(-1, segments + 2))
    basis = ((2 - distance).clip(0) ** 3 - 4 * (1 - distance).clip(0) ** 3) / 6
    differences = np.diff(np.eye(segments + 3), 2, axis=0)
    penalty, vectors = np.linalg.eigh(differences.T @ differences)
    return basis @ vectors[:, 2:], penalty[2:]
