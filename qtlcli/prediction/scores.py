"""Scores of held-out predictions: pooled within a repeat, then averaged over repeats."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd

from qtlcli.prediction.intervals import f_on_hit

_WITH_SPREAD = (
    *("correlation", "value_correlation", "auc", "mad", "accuracy"),
    *("recall", "radius", "f", "markers", "coverage", "width"),
)
_BY_VALUE, _BY_PERCENTILE = ("observed", "predicted"), ("observed_percentile", "percentile")


def correlation(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.corrcoef(a, b)[0, 1]) if np.ptp(a) > 0 and np.ptp(b) > 0 else np.nan


def beats_chance(r: float, lines: float) -> bool:
    """Whether a held-out correlation is over two standard errors above 0."""
    return bool(r > 2 / lines**0.5)


def auc(observed: np.ndarray, predicted: np.ndarray) -> float:
    """The share of pairs with different observed values that the prediction orders correctly; ties count half."""
    agreement, pairs = np.intp(0), np.intp(0)
    for start in range(0, len(observed), 512):
        higher = observed[start : start + 512, None] > observed
        own = predicted[start : start + 512, None]
        agreement += np.count_nonzero(higher & (own > predicted)) - np.count_nonzero(higher & (own < predicted))
        pairs += np.count_nonzero(higher)
    return 0.5 + agreement / (2 * pairs) if pairs else np.nan


def _one_repeat(rows: Mapping[str, np.ndarray], k: int, beta: float) -> dict[str, float]:
    observed, rank = rows["observed"], rows["observed_rank"]
    errors = rows["observed_percentile"] - rows["percentile"]
    length, hit = rows["rank_high"] - rows["rank_low"] + 1, (rows["rank_low"] <= rank) & (rank <= rows["rank_high"])
    folds = np.unique(rows["fold"], return_index=True)[1]
    scores = {
        "n": len(observed),
        "correlation": correlation(rows["observed_percentile"], rows["percentile"]),
        "value_correlation": correlation(observed, rows["predicted"]),
        # A class's percentile differs from fold to fold.
        "auc": auc(*(rows[name] for name in (_BY_VALUE if rows["by_class"].all() else _BY_PERCENTILE))),
        "mad": np.abs(errors).mean(),
        "accuracy": (rows["rank"] == rank).mean(),
        "recall": hit.mean(),
        "radius": 50 * length.mean() / k,
        "f": (hit * f_on_hit(length, beta)).mean(),
        "markers": rows["markers"][folds].mean(),
        "coverage": ((rows["lower"] <= observed) & (observed <= rows["upper"])).mean(),
        "width": (rows["upper"] - rows["lower"]).mean(),
        "residual_mean": errors.mean(),
        "residual_sd": errors.std(ddof=1),
        "within_10": (np.abs(errors) <= 10).mean(),
        "within_15": (np.abs(errors) <= 15).mean(),
        "fcbf": rows["fcbf"][folds].mean(),
    }
    for name in ("group", "family"):
        if name in rows:
            scores[f"within_{name}_correlation"] = correlation(
                *(_within(v, rows[name]) for v in (observed, rows["predicted"]))
            )
    scores["brier"] = sum(((rows[f"p{own}"] - (rank == own)) ** 2).mean() for own in range(1, k + 1)) / 2
    if "family" in rows:
        scores["family_mean_correlation"] = correlation(observed, _family_means(observed, rows["family"], rows["fold"]))
    return scores


def size_scores(by_size: pd.DataFrame) -> pd.DataFrame:
    """A panel's accuracy against its size: one row a trait and size."""
    sizes = by_size.columns[3:]
    rows = [
        (trait, size, correlation(own["observed"].to_numpy(), own[size].to_numpy()))
        for (trait, _), own in by_size.groupby(["trait", "repeat"], sort=False)
        for size in sizes
    ]
    table = pd.DataFrame(rows, columns=["trait", "markers", "value_correlation"])
    return table.groupby(["trait", "markers"], sort=False).mean().reset_index()


def _within(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    return values - (np.bincount(group, values) / np.bincount(group).clip(1))[group]


def _family_means(observed: np.ndarray, family: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """What each line's family averages in the other folds: a prediction that needs no markers."""
    result = np.empty(len(observed))
    for out in (fold == number for number in np.unique(fold)):
        sums, lines = (np.bincount(family, weights * ~out) for weights in (observed, np.ones(len(observed))))
        result[out] = np.where(lines > 0, sums / lines.clip(1), sums.sum() / max(lines.sum(), 1))[family[out]]
    return result


def families_of(ids: list[str], labels: np.ndarray | None) -> dict[str, str] | None:
    """Each line's family, if most lines are in one of several that have at least five."""
    sizes = Counter(() if labels is None else filter(None, labels.tolist()))
    large = [size for size in sizes.values() if size >= 5]
    if labels is None or len(large) < 2 or 2 * sum(large) < len(ids):
        return None
    return {name: label or f"\t{name}" for name, label in zip(ids, labels.tolist())}


def score(
    predictions: pd.DataFrame,
    k: int,
    beta: float,
    *,
    groups: Mapping[str, str] | None = None,
    families: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """One row a trait and model. With several repeats, each score also has its standard deviation, as `<score>_sd`."""
    columns = {name: predictions[name].to_numpy() for name in predictions.select_dtypes("number")}
    for name, labels in (("group", groups), ("family", families)):
        if labels:
            columns[name] = pd.factorize(predictions["id"].map(labels))[0]
    keys = ["trait", "model"]
    rows = [
        {"trait": trait, "model": model} | _one_repeat({name: v[members] for name, v in columns.items()}, k, beta)
        for (trait, model, _), members in sorted(
            predictions.groupby([*keys, "repeat"]).indices.items(), key=lambda item: item[1][0]
        )
    ]
    repeats = pd.DataFrame(rows).groupby(keys, sort=False)
    result = repeats.mean()
    if predictions["repeat"].nunique() > 1:
        result = result.join(repeats[list(_WITH_SPREAD)].std().add_suffix("_sd"))
    return result.reset_index()
