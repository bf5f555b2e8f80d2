"""The report of `trial`."""

from functools import partial
from pathlib import PurePath

import pandas as pd

from qtlcli.data.genetic_map import natural_key
from qtlcli.errors import counted, listing, plural
from qtlcli.report import trial_figures as figures
from qtlcli.report.document import MEASURE, Chapter, Figure, Report, ReportTable, aligned
from qtlcli.trials.environments import ALL
from qtlcli.trials.model import FAMILY, INTERACTION, LINE
from qtlcli.trials.tables import TrialTables

_MOST_TRAITS, _MOST_FIELDS, _MOST_ENVIRONMENTS, _MOST_ROWS = 12, 10, 30, 40
_POOR_HERITABILITY, _POOR_CORRELATION = 0.2, 0.1
_VERDICTS = ((0.8, "high"), (0.5, "moderate"), (0.2, "low"), (0.0, "very low"))
_MEASURES = dict.fromkeys(
    ["mean", "genetic variance", "residual variance", "usual standard error", "value", "expected"], MEASURE
)
Part = str | ReportTable | Figure


def trial_report(tables: TrialTables, noun: str) -> Report:
    """`noun` is for one of the lines."""
    quality = tables.quality.rename(columns=lambda name: name.replace("_", " "))
    quality = quality.rename(columns={"lines": plural(noun)})
    is_joint = quality["environment"] == ALL
    joint, environments = quality[is_joint], quality[~is_joint]
    traits, poor = joint["trait"].tolist(), _poor(environments)
    shown, count = traits[:_MOST_TRAITS], environments["environment"].nunique()
    summary = [_answer(row, environments, poor, noun) for row in joint.itertuples() if len(traits) <= _MOST_TRAITS]
    if not summary:
        summary = [_overview(joint, poor, noun)]
    chapters = [
        _heritability(tables, joint, environments, noun),
        *([_environments(tables, environments, poor, shown, noun)] if count > 1 else []),
        *([_fields(tables.field, shown)] if len(tables.field) else []),
        _lines(tables.values, joint, shown, noun),
        *([_errors(tables.outliers)] if len(tables.outliers) else []),
    ]
    title = f"Trial of {counted(tables.values['id'].nunique(), noun)}"
    if count > 1:
        title += f" in {counted(count, 'environment')}"
    return Report(title, [*summary, _error_sentence(tables.outliers)], chapters)


def _poor(environments: pd.DataFrame) -> pd.DataFrame:
    """Those that hardly tell the lines apart, or rank them unlike the rest. A hard trait does not make all poor."""
    by_trait = environments.groupby("trait", sort=False)
    noisy = environments["heritability"] < (0.5 * by_trait["heritability"].transform("median")).clip(
        upper=_POOR_HERITABILITY
    )
    odd = environments["correlation"] < (0.5 * by_trait["correlation"].transform("median")).clip(
        upper=_POOR_CORRELATION
    )
    return environments[noisy | odd]


def _answer(row: pd.Series, environments: pd.DataFrame, poor: pd.DataFrame, noun: str) -> str:
    count = (environments["trait"] == row.trait).sum()
    scope = counted(row.plots, "plot") + (f" in {counted(count, 'environment')}" if count > 1 else "")
    if pd.isna(row.heritability):
        why = f"too few {plural(noun)} are repeated or differ"
        return f"{row.trait}: no heritability or standard errors, as {why} ({scope})."
    verdict = next(word for least, word in _VERDICTS if row.heritability >= least)
    text = f"{row.trait}: heritability {row.heritability:.2f}, which is {verdict}, from {scope}."
    names = poor.loc[poor["trait"] == row.trait, "environment"]
    return text + (f" Poor: {listing(names)}." if len(names) else "")


def _overview(joint: pd.DataFrame, poor: pd.DataFrame, noun: str) -> str:
    known = joint["heritability"].dropna()
    if known.empty:
        return f"Too few {plural(noun)} are repeated to give any of the {len(joint)} traits a heritability."
    text = f"Heritability runs from {known.min():.2f} to {known.max():.2f} over {counted(len(known), 'trait')}."
    return text + (f" Most often poor: {listing(poor['environment'].value_counts().index)}." if len(poor) else "")


def _error_sentence(outliers: pd.DataFrame) -> str:
    if outliers.empty:
        return "No gross error was found."
    fates = " and ".join(f"{count:,} {action}" for action, count in outliers["action"].value_counts().items())
    return f"Gross errors: {fates}. outliers.csv gives the file and line of each."


def _heritability(tables: TrialTables, joint: pd.DataFrame, environments: pd.DataFrame, noun: str) -> Chapter:
    caption = (
        f"Heritability is the share of the differences between {noun} values that is genetic, as Cullis defines it. "
        "No prediction can be expected to correlate with the values by more than its root."
    )
    overall = joint.drop(columns=["environment", "correlation"])
    terms = tables.variances[tables.variances["environment"] == ALL]
    shares = terms.assign(share=100 * terms["variance"] / terms.groupby("trait")["variance"].transform("sum"))
    wide = shares.pivot_table("share", "trait", "term", sort=False).reset_index().rename_axis(columns=None)
    wide = wide.rename(columns={term: term.replace(LINE, noun) for term in (LINE, INTERACTION)})
    note = "In percent of the variance among the plots of one environment. variances.csv has the variances themselves."
    if FAMILY in wide:
        note += f" The genetic variance is that of family and {noun} together, the second being within families."
    if len(environments) > len(joint):
        note += " Where an environment has no replicates, the interaction is part of the residual."
    return Chapter(
        "Heritability",
        [
            ReportTable("All environments together", overall, caption, formats=_MEASURES),
            ReportTable("Where the variance lies", wide, note, digits=0),
        ],
    )


def _environments(
    tables: TrialTables, environments: pd.DataFrame, poor: pd.DataFrame, shown: list[str], noun: str
) -> Chapter:
    rule = (
        f"An environment is poor if its heritability is below {_POOR_HERITABILITY:g}, or its correlation with the mean "
        f"of the others below {_POOR_CORRELATION:g}, and that is under half the usual figure for the trait."
    )
    parts: list[Part] = [f"{rule} None is."]
    if len(poor):
        caption = f"{rule} They still count in the values, less if they are very noisy."
        parts = [ReportTable("Poor environments", poor.head(_MOST_ROWS), caption, formats=_MEASURES)]
    largest = environments.groupby("environment", sort=False)["plots"].sum().nlargest(_MOST_ENVIRONMENTS)
    names = sorted(largest.index, key=natural_key)
    some = f" These are the {len(names)} largest; quality.csv has all." * (
        len(names) < environments["environment"].nunique()
    )
    borrowed = "Without replicates, it counts only the genetic variance that is shared with the other environments."
    for measure, caption in (("heritability", borrowed), ("mean", "Of the plots as measured.")):
        grid = environments.pivot(index="environment", columns="trait", values=measure)
        grid = grid.reindex(index=names, columns=shown).rename_axis(columns=None)
        if grid.notna().any(axis=None):
            formats = {trait: aligned(grid[trait]) for trait in shown if measure == "mean"}
            title, table = f"{measure.title()} in each environment", grid.reset_index(allow_duplicates=True)
            parts.append(ReportTable(title, table, caption + some, formats=formats))
    for trait in shown:
        cells = tables.by_environment[
            (tables.by_environment["trait"] == trait) & tables.by_environment["environment"].isin(names)
        ]
        wide = cells.pivot(index="id", columns="environment", values="value")
        matrix = wide[[name for name in names if name in wide]].corr(min_periods=8)
        if matrix.notna().sum().sum() > len(matrix):
            size = 2.2 + 0.3 * len(matrix)
            caption = f"{trait}: correlations between environments, among the {plural(noun)} that two share.{some}"
            parts.append(
                Figure(
                    f"correlations {trait}", caption, (size + 0.6, size - 0.3), partial(figures.correlations, matrix)
                )
            )
    return Chapter("Environments", parts)


def _fields(field: pd.DataFrame, shown: list[str]) -> Chapter:
    parts: list[Part] = [
        "Each field's values are on the left, about their mean, and on the right is the trend that was taken out of "
        "them, on the same scale. Deep blue and deep red are the amount in the title below and above the mean."
    ]
    for trait in shown:
        own = field[field["trait"] == trait]
        spread = own.groupby("environment", sort=False)[["trend", "value"]].std()
        strongest = (spread["trend"] / spread["value"]).nlargest(_MOST_FIELDS).index
        if names := [name for name in spread.index if name in strongest]:
            some = f" These are the {len(names)} with the strongest trend." * (len(names) < len(spread))
            size = 9, (1.75 * -(-len(names) // 2) if names[1:] else 3)
            draw = partial(figures.field_maps, own, names)
            parts.append(Figure(f"field {trait}", f"{trait}: values and trend in the field.{some}", size, draw))
    return Chapter("Field maps", parts)


def _lines(values: pd.DataFrame, joint: pd.DataFrame, shown: list[str], noun: str) -> Chapter:
    own = values[values["trait"].isin(shown)]
    best = own.get("family_blup", own["blup"]).fillna(own["blup"]).fillna(own["value"])
    ordered = own.assign(key=best).sort_values("key", ascending=False, kind="stable")
    rows = [
        (trait, listing(lines["id"].head(5)), listing(lines["id"].tail(5)[::-1]), lines["se"].median())
        for trait in shown
        for lines in [ordered[ordered["trait"] == trait]]
    ]
    towards = ", that of its family for a trait with a family_blup" * ("family_blup" in own)
    caption = (
        f"By BLUP, which shrinks one that has few plots towards the mean{towards}. values.csv has every {noun}, "
        "with its unshrunk value too, which is what the other commands use."
    )
    if len(weak := joint.loc[(joint["heritability"] < _POOR_HERITABILITY) & joint["trait"].isin(shown), "trait"]):
        caption += f" The order is mostly chance for {listing(weak)}."
    table = pd.DataFrame(rows, columns=["trait", "highest", "lowest", "usual standard error"])
    return Chapter(
        plural(noun).title(), [ReportTable(f"The extreme {plural(noun)}", table, caption, formats=_MEASURES)]
    )


def _errors(outliers: pd.DataFrame) -> Chapter:
    caption = "Expected is what the other plots predict. Correct them in the file, or keep all with --keep-outliers."
    if len(outliers) > _MOST_ROWS:
        caption += f" These are the first {_MOST_ROWS} of {len(outliers):,}."
    table = outliers.head(_MOST_ROWS)
    table = table.assign(file=[PurePath(name).name for name in table["file"]])
    return Chapter("Gross errors", [ReportTable("Gross errors", table, caption, formats=_MEASURES)])
