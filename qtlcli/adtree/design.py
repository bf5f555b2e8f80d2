"""Features laid out once for the many trees that are grown on them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qtlcli.data.symptoms import Feature


@dataclass(frozen=True)
class Design:
    """Every test is `column < cut`. A feature with more than two categories has a column for each."""

    values: np.ndarray  # columns x rows
    flags: np.ndarray  # uint8, rows x slots: where two-valued columns are low, and where they are missing
    slots: np.ndarray  # columns x 2: its two slots in `flags`; or -1, and its row of `order`
    midpoints: np.ndarray  # the only cut of each two-valued column
    order: np.ndarray  # many-valued columns x rows: the rows by value, missing ones last
    feature: np.ndarray  # of each column
    answers: list[tuple[str, str] | None]  # how a two-valued column's low and high branches read


def make_design(features: Sequence[Feature]) -> Design:
    rows = len(features[0].values)
    columns = [(index, *column) for index, feature in enumerate(features) for column in _columns(feature)]
    flags = [np.zeros(rows, bool)]  # slot 0 stands for the missing values of every column that has none
    slots, midpoints = [], []
    order: list[np.ndarray] = []
    answers: list[tuple[str, str] | None] = []
    for _, values, wording in columns:
        low, high, missing = np.fmin.reduce(values), np.fmax.reduce(values), np.isnan(values)
        is_low = values == low
        if low < high and (is_low | missing | (values == high)).all():
            slots.append((len(flags), len(flags) + 1 if missing.any() else 0))
            flags += [is_low, missing] if missing.any() else [is_low]
            answers.append(wording or (f"= {low:g}", f"= {high:g}"))
        else:
            slots.append((-1, len(order)))
            order.append(np.argsort(values, kind="stable"))
            answers.append(None)
        midpoints.append((low + high) / 2)
    flags += [flags[0]] * (-len(flags) % 16)  # whole vectors
    return Design(
        np.array([values for _, values, _ in columns], dtype=float),
        np.ascontiguousarray(np.array(flags).T).view(np.uint8),
        np.array(slots, dtype=np.int64),
        np.array(midpoints, dtype=float),
        np.array(order, dtype=np.uint32).reshape(-1, rows),
        np.array([index for index, _, _ in columns]),
        answers,
    )


def _columns(feature: Feature) -> list[tuple[np.ndarray, tuple[str, str] | None]]:
    if not feature.levels:
        return [(feature.values, None)]
    if len(feature.levels) == 2:
        return [(feature.values, (f"= {feature.levels[0]}", f"= {feature.levels[1]}"))]
    return [
        (np.where(np.isnan(feature.values), np.nan, feature.values != code), (f"= {level}", f"is not {level}"))
        for code, level in enumerate(feature.levels)
    ]
