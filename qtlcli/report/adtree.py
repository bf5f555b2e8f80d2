"""The report of `adtree-score`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from qtlcli.adtree.tables import Scored
from qtlcli.adtree.tree import MODELS
from qtlcli.errors import listing
from qtlcli.report.document import Chapter, Figure, Report, ReportTable
from qtlcli.report.style import BLUE, GREY, RED, shorten
from qtlcli.report.tree_drawing import MOST_ROUNDS, tree_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_MOST_POPULATIONS, _MOST_FEATURES = 12, 25  # in the summary and the figures


def adtree_report(
    results: Sequence[Scored], tables: Mapping[str, pd.DataFrame], label: str, founders_only: bool
) -> Report:
    who, shown = "founders" if founders_only else "people", results[:_MOST_POPULATIONS]
    people = sum(len(result.labels) for result in results)
    summary = [
        f"{people:,} people have a score from -1 to 1 for how well their features fit {label!r}.",
        *(_verdict(result, who) for result in shown),
    ]
    if len(shown) < len(results):
        summary.append(f"The other {len(results) - len(shown)} populations are in the tables.")
    errors = ReportTable(
        "Held-out error",
        tables["errors.csv"],
        f"The share of held-out {who} who are labelled wrongly. Guessing gives everyone the commoner label.",
        digits=3,
    )
    rounds = ReportTable("Table 1. Mean number of boosting rounds", tables["table1.csv"], digits=1)
    orders = ReportTable(
        "Table 2. Relevant features",
        tables["table2.csv"],
        "Those in at least half the trees: the earliest first (iteration), or the most often tested (abundance).",
    )
    in_sample = (
        f"A score is the mean over all trees. The labelled {who} were in the training set of most of those trees, so "
        "their scores fit their labels better than a new person's would. The errors below are on held-out rows."
    )
    how_to_read = (
        "Start at the left. From an ellipse follow every dashed line, and from a rectangle only the line that fits the "
        "person; if the value is missing, neither. The raw score is the sum of the ellipses reached, and a positive "
        f"one means affected. A rectangle's number is its round; up to {MOST_ROUNDS} are drawn. "
        "trees.txt has every model."
    )
    trees = [
        tree_figure(f"tree {r.population}", f"{r.population}: {MODELS[0]}, on all labelled {who}.", r.trees[MODELS[0]])
        for r in shown
    ]
    chapters = [
        Chapter("Scores", [in_sample, _score_figure(shown), errors]),
        Chapter("Features", [orders, _feature_figure(shown)]),
        Chapter("Trees", [rounds, how_to_read, *trees]),
    ]
    return Report("Scores from alternating decision trees", summary, chapters)


def _verdict(result: Scored, who: str) -> str:
    error, features = result.scoring.error[0], result.relevant(0, result.scoring.iteration)
    verdict = (
        f"{result.population}: the {MODELS[0]} trees mislabel {error:.1%} of held-out {who}, "
        f"against {result.guessing_error:.1%} for guessing."
    )
    if error >= result.guessing_error:
        return f"{verdict} They have learned nothing that holds up, so do not rely on these scores."
    return f"{verdict} They rely on {listing(features, 10) or 'no feature consistently'}."


def _score_figure(results: Sequence[Scored]) -> Figure:
    columns = min(len(results), 4)
    rows = -(-len(results) // columns)

    def draw(canvas: Canvas) -> None:
        for index, result in enumerate(results):
            axes = canvas.add_subplot(rows, columns, index + 1)
            groups = [result.labels == 0, result.labels == 1, np.isnan(result.labels)]
            scores, edges = [result.scoring.scores[0, group] for group in groups], np.linspace(-1, 1, 21).tolist()
            bars = axes.hist(scores, edges, stacked=True, color=[BLUE, RED, GREY], histtype="stepfilled")[2]
            axes.set(title=shorten(result.population, 22), xlabel="Score", ylabel="" if index % columns else "People")
        handles = [bar[0] for bar in bars]  # type: ignore[index, union-attr]
        canvas.legend(handles, ["Unaffected", "Affected", "Unlabelled"], loc="outside upper center", ncols=3)

    return Figure("scores", f"Everyone's {MODELS[0]} score.", (max(4.5, 2.0 * columns), 0.4 + 2 * rows), draw)


def _feature_figure(results: Sequence[Scored]) -> Figure:
    share = np.array([result.scoring.share[0] for result in results])
    order = np.argsort(-share.mean(axis=0), kind="stable")[:_MOST_FEATURES]
    names = [shorten(results[0].features[index]) for index in order]

    def draw(canvas: Canvas) -> None:
        axes = canvas.add_subplot()
        axes.pcolormesh(share[:, order].T, cmap="Blues", vmin=0, vmax=1, edgecolors="white", linewidth=1)
        for (column, row), value in np.ndenumerate(share[:, order]):
            colour = "white" if value > 0.6 else "black"
            axes.text(column + 0.5, row + 0.5, f"{value:.0%}", ha="center", va="center_baseline", color=colour)
        axes.set_xticks(np.arange(len(results)) + 0.5, [shorten(result.population, 12) for result in results])
        axes.set_yticks(np.arange(len(order)) + 0.5, names)
        axes.invert_yaxis()
        axes.tick_params(length=0, labeltop=True, labelbottom=False)
        axes.spines[:].set_visible(False)

    size = 0.6 + 0.075 * max(map(len, names)) + 1.05 * len(results), 0.5 + 0.23 * len(order)
    return Figure("features", f"The share of the {MODELS[0]} trees that use each feature.", size, draw)
