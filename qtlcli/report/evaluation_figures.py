"""Figures of held-out predictions. Each shows the first repeat."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from qtlcli.prediction.evaluation import Evaluation
from qtlcli.report.style import BLUE, GREY, INK, RED, SERIES, SKY, shorten

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_TUBE = 15  # percentiles
_MANY = 400  # points, above which a layer is drawn as an image


def _rows(result: Evaluation, trait: str, model: str) -> pd.DataFrame:
    table = result.predictions
    return table[(table["repeat"] == 1) & (table["trait"] == trait) & (table["model"] == model)]


def figure1(result: Evaluation, traits: list[str], models: list[str], canvas: Canvas) -> None:
    panels, width = canvas.subplots(len(traits), len(models), squeeze=False), 100 / result.ranks
    for trait, row in zip(traits, panels):
        for model, axes in zip(models, row):
            rows = _rows(result, trait, model)
            if model == "svr":
                low, high, name = rows["percentile"] - _TUBE, rows["percentile"] + _TUBE, f"svr \u00b1 {_TUBE}"
            else:
                low, high, name = (rows["rank_low"] - 1) * width, rows["rank_high"] * width, model
            order = np.lexsort((rows["percentile"], low + high))
            low, high, observed = (values.to_numpy()[order] for values in (low, high, rows["observed_percentile"]))
            x, many = np.arange(1, len(order) + 1), len(order) > _MANY
            axes.fill_between(x, low, high, step="mid", color=SKY, alpha=0.45, linewidth=0, rasterized=many)
            axes.plot(x, observed, ".", color=INK, markersize=1.2 if many else 2.5, rasterized=many)
            axes.set(xlim=(0, len(x) + 1), ylim=(-3, 103), xticks=[], yticks=[0, 50, 100])
            axes.set_title(f"{shorten(trait)}: {name}", loc="left")
    canvas.supxlabel(f"{result.noun}s, sorted by prediction", fontsize=9)
    canvas.supylabel("percentile", fontsize=9)


def observed_predicted(result: Evaluation, best: pd.DataFrame, canvas: Canvas) -> None:
    for index, score in enumerate(best.itertuples(), 1):
        axes = canvas.add_subplot(-(-len(best) // 4), min(len(best), 4), index)
        rows = _rows(result, score.trait, score.model)
        inside, many = rows["observed"].between(rows["lower"], rows["upper"]), len(rows) > _MANY
        for part, marker, colour in ((rows[inside], ".", BLUE), (rows[~inside], "x", RED)):
            axes.plot(
                part["predicted"],
                part["observed"],
                marker,
                color=colour,
                markersize=2 if many else 3.5,
                markeredgewidth=0.6,
                alpha=0.7,
                rasterized=many,
            )
        middle = rows["predicted"].mean()
        axes.axline((middle, middle), slope=1, color=GREY, linewidth=0.8)
        axes.locator_params(nbins=3)
        axes.set_title(
            f"{shorten(score.trait, 22)}\n{score.model}, r = {score.value_correlation:.2f}", loc="left", fontsize=8.5
        )
    canvas.supxlabel("predicted", fontsize=9)
    canvas.supylabel("observed", fontsize=9)


def coverage(result: Evaluation, canvas: Canvas) -> None:
    axes, models = canvas.subplots(), result.averages["model"].tolist()
    row = [models.index(model) for model in result.scores["model"]]
    axes.axvline(100 * result.level, color=GREY, linestyle="--", linewidth=0.8)
    axes.plot(100 * result.scores["coverage"], row, "o", color=BLUE, markersize=4, alpha=0.45, markeredgewidth=0)
    axes.plot(100 * result.averages["coverage"], range(len(models)), "|", color=RED, markersize=13, markeredgewidth=2)
    axes.set_yticks(range(len(models)), models)
    low, high = axes.get_xlim()
    level = 100 * result.level
    axes.set(
        xlim=(min(low, level - 10), min(101, max(high, level + 10))),
        ylim=(len(models) - 0.4, -0.6),
        xlabel="values inside their interval (%)",
    )


def panel_size(result: Evaluation, traits: list[str], canvas: Canvas) -> None:
    assert result.panel_size is not None
    axes, dense = canvas.subplots(), result.scores[result.scores["model"] == "nd-bayes"].set_index("trait")
    curves = []
    for index, trait in enumerate(traits):
        own, colour = result.panel_size[result.panel_size["trait"] == trait], SERIES[index % len(SERIES)]
        marker = "os"[index // len(SERIES)]
        curves += axes.plot(own["markers"], own["value_correlation"], color=colour, marker=marker, markersize=3)
        if trait in dense.index:
            axes.axhline(dense["value_correlation"][trait], color=colour, linestyle="--", linewidth=0.8)
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.set(xlabel="markers in the panel", ylabel="correlation with the trait", xlim=(0, None))
    canvas.legend(curves, [f" {shorten(trait)}" for trait in traits], loc="outside right upper")
