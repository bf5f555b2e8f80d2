"""The report of `evaluate`."""

from functools import partial
from typing import Any

import pandas as pd

from qtlcli.errors import counted, listing
from qtlcli.prediction.evaluation import Evaluation
from qtlcli.prediction.models import JOINT, ON_ALL_MARKERS, PANEL
from qtlcli.prediction.scores import beats_chance
from qtlcli.qtl.tables import FoundLoci
from qtlcli.report import evaluation_figures as figures
from qtlcli.report.document import Chapter, Figure, Report, ReportTable
from qtlcli.report.loci import MOST_TRAITS, loci_chapters, loci_overview, loci_phrases

_STUDY = "Explaining the Genetic Basis of Complex Quantitative Traits through Prediction Models"
_RADIUS = "Recall is the share that fall inside their interval of ranks, and radius is half its width, in percentiles."
_TABLES = {
    1: (
        "Regression on percentiles (svr)",
        "All on percentiles, so this correlation differs from r above, which is in trait units. AUC is the share of "
        "pairs in the right order, MAD the mean absolute error, and a residual is observed less predicted.",
    ),
    2: ("Classifiers that name one rank", "Accuracy is the share of exact ranks, and AUC that of pairs in order."),
    3: (
        "Classifiers that name an interval of ranks",
        f"{_RADIUS} For svr, the interval is its prediction give or take 10 or 15 percentiles.",
    ),
    4: (
        "The same with a shorter list of markers",
        "Marker counts are means over the folds. FCBF is the filter whose list these models shorten.",
    ),
}
_WITHIN = "within_family_correlation"
_VERDICTS = ((0.8, "very well"), (0.6, "well"), (0.4, "moderately"), (0.0, "weakly"))


def evaluation_report(result: Evaluation, found: FoundLoci | None) -> Report:
    best = result.best_first(result.scores).drop_duplicates("trait")
    shown = [trait for trait in result.traits if trait in set(best["trait"][:MOST_TRAITS])]
    best = best.set_index("trait").loc[result.traits].reset_index()
    chapters = [_models(result, best, shown), *_classes(result), *_panel(result, shown)]
    loci, study = loci_chapters(found) if found else [], [_study(result, shown)] if result.tables else []
    summary = [*_answers(result, best, found), *_panel_advice(result), *_design(result)]
    summary += [loci_overview(found)] if found else []
    title = f"Prediction of {counted(len(result.traits), 'trait')}"
    return Report(title, summary, chapters + loci + study)


def _design(result: Evaluation) -> list[str]:
    """What was tested."""
    count, folds, repeats = (result.predictions[name].nunique() for name in ("id", "fold", "repeat"))
    group, times = result.group, f", {repeats} times" if repeats > 1 else ""
    lines = [f"{count:,} {result.noun}s were each predicted without their own values, in {folds} folds{times}."]
    if result.by_cell:
        lines[0] = (
            f"Each value of {count:,} {result.noun}s was held out once, in {folds} folds{times}. Their other traits or "
            f"environments stayed in training, and only {JOINT} uses them."
            + (f" The values of one {group} for one trait were held out together." if group else "")
        )
    elif group:
        lines[0] += f" Each {group} was held out whole, so the scores are for a new {group}."
        if result.yardstick != "value_correlation":
            lines[0] += (
                f" Here r is the correlation within each {group}. The tables' pooled one also counts differences "
                "between them, and runs low when they are few."
            )
    elif result.has_subpopulations and not result.adjusted_for:
        lines[0] += (
            " They fall into families or subpopulations, so the scores are for new ones with relatives in training."
            " --group tests new families, and --pcs what is left beyond structure."
        )
    if result.adjusted_for:
        lines[0] += f" The scores are for what is left after {listing(result.adjusted_for, 8)}."
    return lines


def _verdict(correlation: float, lines: float) -> str:
    if not beats_chance(correlation, lines):
        return "not predicted better than chance"
    return "predicted " + next(words for least, words in _VERDICTS if correlation >= least)


def _answers(result: Evaluation, best: pd.DataFrame, found: FoundLoci | None) -> list[str]:
    level, loci = f"{100 * result.level:g}%", loci_phrases(found) if found else {}
    leader = result.best_first(result.averages).iloc[0]
    lines = []
    if len(best) > 1:
        lines.append(
            f"On average {leader.model} predicts {'best, ' if len(result.averages) > 1 else ''}with r = "
            f"{leader.r:.2f}, and its {level} intervals held {leader.coverage:.0%} of the values."
            + (f" Within families, r = {leader[_WITHIN]:.2f}." if _WITHIN in leader else "")
        )
    if len(best) > MOST_TRAITS:
        verdicts = pd.Series([_verdict(row.r, row.n) for row in best.sort_values("r", ascending=False).itertuples()])
        lines.append(
            "Of the traits, "
            + ", ".join(f"{count} {words}" for words, count in verdicts.value_counts(sort=False).items())
            + "."
        )
    for row in best.itertuples() if len(best) <= MOST_TRAITS else ():
        lines.append(
            f"{row.trait}: {_verdict(row.r, row.n)} by {row.model} (r = {row.r:.2f}, "
            f"{level} interval \u00b1{row.width / 2:.3g})"
            + (f"; {loci[row.trait]}." if row.trait in loci else ".")
            + _context(row)
        )
    return lines


def _context(row: Any) -> str:
    """How much of one trait's r is within families, and how much the trial's noise leaves room for."""
    text = ""
    if not pd.isna(within := getattr(row, _WITHIN, None)):
        text += f" Within families r = {within:.2f}, and family means alone give {row.family_mean_correlation:.2f}."
    if not pd.isna(heritability := getattr(row, "heritability", float("nan"))):
        text += f" Heritability is {heritability:.2f}"
        if heritability >= 0.1 and row.r > 0 and row.r**2 < heritability:
            text += f", so the accuracy for true genetic values is about {row.r / heritability**0.5:.2f}"
        text += "."
    return text


def _panel_advice(result: Evaluation) -> list[str]:
    """Are a dozen markers enough?"""
    ranked = result.best_first(result.averages)
    is_dense = ranked["model"].isin(ON_ALL_MARKERS)
    if is_dense.all() or not is_dense.any():
        return []
    few, every = ranked[~is_dense].iloc[0], ranked[is_dense].iloc[0]
    return [
        f"With about {counted(round(few.markers), 'marker')}, the best panel ({few.model}) reaches r = {few.r:.2f}, "
        f"against {every.r:.2f} with all {every.markers:,.0f}."
    ]


def _models(result: Evaluation, best: pd.DataFrame, shown: list[str]) -> Chapter:
    level, rows = f"{100 * result.level:g}%", -(-len(shown) // 4)
    averages = result.averages.rename(
        columns={
            "value_correlation": "r",
            "within_group_correlation": "r within groups",
            "within_family_correlation": "r within families",
            "f": "F",
        }
    )
    averages["markers"] = averages["markers"].round().astype(int)
    some = f" These are the {len(shown)} best-predicted traits." if len(shown) < len(best) else ""
    return Chapter(
        "Models compared",
        [
            ReportTable(
                "Correlation with the trait, by model",
                _without_lone_average(result.comparison),
                "This is r, between predicted and observed values in trait units. Differences below about 0.02 are "
                "often chance, and the best of several scores is a little optimistic; --repeats shows the spread.",
            ),
            ReportTable(
                "Each model" + ", averaged over the traits" * (len(result.traits) > 1),
                averages,
                f"Coverage is the share of values inside their {level} interval. Ranks cut the {result.noun}s into "
                f"{result.ranks} equal groups, and rank 1 is the lowest. {_RADIUS} F rewards a hit with a short "
                "interval, and is 1 at best.",
            ),
            Figure(
                "observed_predicted",
                f"Observed against predicted by each trait's best model. Crosses are outside their interval.{some}",
                (min(len(shown), 4) * 2.1 + 0.6, rows * 2.1 + 0.4),
                partial(figures.observed_predicted, result, best[best["trait"].isin(shown)]),
            ),
            Figure(
                "coverage",
                f"The share of held-out values inside their {level} interval. Points are traits, and bars their mean.",
                (7, 0.9 + 0.28 * len(averages)),
                partial(figures.coverage, result),
            ),
        ],
    )


def _classes(result: Evaluation) -> list[Chapter]:
    rows = result.scores[result.scores["trait"].isin(result.in_classes)]
    headings = {"trait": "trait", "model": "model", "accuracy": "right class", "auc": "AUC", "brier": "Brier score"}
    caption = (
        "Each class is a rank. AUC is the chance that of two in different classes, the higher is predicted "
        "higher: 0.5 is guessing. The Brier score is the mean squared error of the class probabilities, and 0 is best."
    )
    table = ReportTable("Classes", rows[list(headings)].rename(columns=headings), caption, 3)
    return [Chapter("Binary traits and scores", [table])] if len(rows) else []


def _panel(result: Evaluation, shown: list[str]) -> list[Chapter]:
    if result.panel_size is None:
        return []
    caption = f"Held-out accuracy of the first markers of the {PANEL} panel. panel_size.csv has the numbers."
    caption += " Dashed lines are for nd-bayes on all markers." * ("nd-bayes" in set(result.scores["model"]))
    figure = Figure("panel_size", caption, (7, 3.4), partial(figures.panel_size, result, shown))
    return [Chapter("How many markers?", [figure])]


def _study(result: Evaluation, shown: list[str]) -> Chapter:
    parts: list[str | ReportTable | Figure] = [
        ReportTable(
            f"Table {number} of the FCBF study. {_TABLES[number][0]}",
            _without_lone_average(table).rename(
                columns=lambda name: name.replace("_", " ").replace("mad", "MAD").replace("auc", "AUC")
            ),
            _TABLES[number][1],
        )
        for number, table in result.tables.items()
    ]
    models = set(result.averages["model"])
    interval = next((name for name in ("nd-lr-selected", "nd-svm-selected", "nd-lr", "nd-svm") if name in models), None)
    if pair := [name for name in (interval, "svr") if name and name in models]:
        caption = (
            "Figure 1 of the FCBF study. Observed percentiles (points) over predicted intervals, sorted by prediction."
        )
        parts.append(
            Figure(
                "figure1",
                caption,
                (4.5 * len(pair), 0.5 + 1.5 * len(shown)),
                partial(figures.figure1, result, shown, pair),
            )
        )
    return Chapter("The FCBF study's tables", [f"These follow the study \u201c{_STUDY}\u201d.", *parts])


def _without_lone_average(table: pd.DataFrame) -> pd.DataFrame:
    return table[:1] if len(table) == 2 else table
