"""The page of `choose`, for the head of a programme."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import ndtr

from qtlcli.breeding.goal import INDEX, Crosses, CrossOptions, Decision, Goal
from qtlcli.breeding.lines import trait_column
from qtlcli.data.genotypes import noun_for
from qtlcli.errors import counted, listing
from qtlcli.prediction.model import FittedModel
from qtlcli.prediction.scores import beats_chance
from qtlcli.report.document import MEASURE, Chapter, Figure, Report, ReportTable, aligned
from qtlcli.report.style import BLUE, GREY, RED, shorten

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_MOST_ROWS, _MOST_TRAITS = 40, 6
_Z = 1.645


def decision_report(decision: Decision, goal: Goal, options: CrossOptions, fitted: FittedModel) -> Report:
    gains = decision.gains.set_index("trait")
    named = [*goal.terms, *(t for t in fitted.traits if not any(t in traits for traits in goal.terms.values()))]
    traits = [trait_column(name) for name in named[: max(_MOST_TRAITS, min(len(goal.terms), 2 * _MOST_TRAITS))]]
    noun = noun_for(fitted.batches[0].heterozygosity)
    summary, chapters = _about_lines(decision.lines, gains, goal, traits), [_lines(decision.lines, goal, traits, noun)]
    chapters.append(_gains(gains))
    if (crosses := decision.crosses) and crosses.table["chosen"].any():
        summary.append(_about_crosses(crosses, options, gains, decision.lines))
        chapters.append(_crosses(crosses, options, goal, decision.lines.set_index("id")[traits]))
    trust, table = _trust(decision, goal, fitted)
    title = f"{counted(int(decision.lines['chosen'].sum()), noun)} to keep"
    if crosses and (count := int(crosses.table.query("trait == @INDEX")["chosen"].sum())):
        title += f", and {count} {'cross' if count == 1 else 'crosses'} to make"
    return Report(title, [*summary, trust[0]], [*chapters, Chapter("How far to trust this", [*trust[1:], table])])


def _amount(value: float, sign: str = "") -> str:
    return f"{value:{sign},.0f}" if abs(value) >= 10 else f"{value:{sign}.2g}"


def _about_lines(lines: pd.DataFrame, gains: pd.DataFrame, goal: Goal, traits: list[str]) -> list[str]:
    chosen, checks = lines[lines["chosen"]], lines[lines["p_top"].isna()]
    terms = listing((f"{weight:.4g} for {trait}" for trait, weight in goal.weights.items() if weight), 6)
    limits = f", with {' and '.join(limit.text for limit in goal.limits)}" if goal.limits else ""
    changes = (
        f"{trait} {_amount(gains['gain'][trait], '+')} (\u00b1{_amount(_Z * gains['gain_sd'][trait])})"
        for trait in traits
    )
    (name, weight), *others = (pair for pair in goal.weights.items() if pair[1])
    rule = f"an index with the weights {terms}" if others else f"{'high' if weight > 0 else 'low'} {name}"
    text = [
        f"Keep {listing(chosen['id'], 8)}: the best of {counted(len(lines) - len(checks), 'candidate')} "
        f"by {rule}{limits}.",
        f"Expected change from the average candidate, with its 90% margin: {', '.join(changes)}.",
    ]
    if len(checks):
        best = checks.iloc[0]
        text.append(
            f"About {chosen['p_beats_checks'].sum():.0f} of them should truly beat every check. The best check is "
            f"{best['id']}, with a predicted index of {_amount(best[INDEX])} (\u00b1{_amount(_Z * best['index_sd'])})."
        )
    return text


def _lines(lines: pd.DataFrame, goal: Goal, traits: list[str], noun: str) -> Chapter:
    shown = lines[
        (lines["chosen"] & (lines["chosen"].cumsum() <= _MOST_ROWS))
        | lines["p_top"].isna()
        | (_is_parent(lines) & (_is_parent(lines).cumsum() <= _MOST_ROWS))
    ]
    shown = shown.assign(
        note=shown["note"].where(
            shown["chosen"] | shown["p_top"].isna(), shown["note"].str.replace("parent", "parent only")
        )
    )
    chances = {"p_top": "chance of being in the top"} | (
        {"p_beats_checks": "of beating the checks"} if goal.checks.any() else {}
    )
    rows = shown[["order", "id", INDEX, *traits, *chances, *(["note"] if shown["note"].any() else [])]]
    formats = {name: aligned(lines[name]) for name in (INDEX, *traits)} | dict.fromkeys(chances.values(), ".0%")
    caption = f"Predicted genetic values. The top is the truly best {goal.keep}. lines.csv has every candidate."
    if (count := int(shown["chosen"].sum())) < lines["chosen"].sum():
        caption = f"These are {count} of the {lines['chosen'].sum():,}: the best, and any parents. {caption}"
    if not lines["chosen"][: int(lines["chosen"].sum())].all():
        caption += " The order counts the checks and those that fail a limit."
    table = ReportTable(
        f"The chosen {noun}s" + ", and the checks" * bool(goal.checks.any()),
        rows.rename(columns=chances),
        caption,
        formats=formats,
    )
    caption = f"Each {noun}'s index, with a 90% interval for its true value. The dashed line is the average candidate."
    draw = partial(_draw_lines, shown, float(lines[INDEX][lines["p_top"].notna()].mean()))
    return Chapter(f"{noun.title()}s to keep", [table, Figure("lines", caption, (6.5, 0.8 + 0.17 * len(shown)), draw)])


def _gains(gains: pd.DataFrame) -> Chapter:
    rows = gains.assign(low=gains["gain"] - _Z * gains["gain_sd"], high=gains["gain"] + _Z * gains["gain_sd"])
    headings = {"weight": "weight", "candidates": "all candidates", "chosen": "chosen", "checks": "checks"}
    headings |= {"gain": "change", "low": "from", "high": "to"}
    rows = rows[list(headings)].rename(columns=headings).dropna(axis=1, how="all").reset_index()
    caption = "Means, in trait units. The true change lies in its range nine times in ten."
    return Chapter(
        "Gain", [ReportTable("Expected change", rows, caption, formats=dict.fromkeys(rows.columns, MEASURE))]
    )


def _about_crosses(crosses: Crosses, options: CrossOptions, gains: pd.DataFrame, lines: pd.DataFrame) -> str:
    plan, base = crosses.frontier[crosses.frontier["chosen"]].iloc[0], gains["candidates"][INDEX]
    rows = crosses.table.query("chosen and trait == @INDEX")
    names = (f"{row.parent1} \u00d7 {row.parent2}" for row in rows.itertuples())
    text = f"Cross {listing(names, 3)}. Against the average candidate, their progeny should be "
    text += f"{_amount(plan['mean'] - base, '+')} on the index"
    if not np.isnan(plan["usefulness"]):
        text += f", and the best {options.kept:.0%} of them {_amount(plan['usefulness'] - base, '+')}"
    text += f". The {plan['parents']} parents keep {plan['diversity']:.0%} of the candidates' diversity."
    others = lines["id"][_is_parent(lines) & ~lines["chosen"] & lines["p_top"].notna()]
    return text + (f" As parents, also keep {listing(others, 12)}." if len(others) else "")


def _is_parent(lines: pd.DataFrame) -> pd.Series:
    return lines["note"].str.contains(r"(?:^|; )parent(?:;|$)")


def _crosses(crosses: Crosses, options: CrossOptions, goal: Goal, values: pd.DataFrame) -> Chapter:
    chosen = crosses.table[crosses.table["chosen"]]
    rows = chosen.query("trait == @INDEX")[["parent1", "parent2", "usefulness", "mean", "sd", "kinship"]]
    rows = rows.dropna(axis=1, how="all").rename(columns={"mean": "mean index", "parent1": "cross", "parent2": "with"})
    for trait, own in values.items():
        rows[f"mean {trait}"] = (own[rows["cross"]].to_numpy() + own[rows["with"]].to_numpy()) / 2
    progeny = "recombinant inbreds" if options.selfed else "doubled haploids"
    caption = (
        f"Chosen from {counted(crosses.scored, 'pair')}, using no parent more than {counted(options.max_use, 'time')}."
    )
    if "sd" in rows:
        caption += (
            f" Usefulness is the true index of the best {options.kept:.0%} of a cross's {progeny}, and sd their spread."
        )
    caption += " Kinship is 0 for two that differ as much as is usual, and 1 for identical inbreds."
    formats = {name: aligned(rows[name]) for name in rows.columns[2:] if name != "kinship"}
    if passing := _passing_progeny(chosen, goal):
        rows, formats = rows.assign(**passing), formats | dict.fromkeys(passing, ".0%")
        caption += " Under a limit is the share of the progeny that should pass it. Usefulness counts the others too."
    parts: list[str | ReportTable | Figure] = [ReportTable("The chosen crosses", rows, caption, formats=formats)]
    if len(crosses.frontier) > 1:
        caption = "Gain against diversity. Each point is a set of crosses; --diversity moves the choice along them."
        parts.append(Figure("diversity", caption, (5, 3), partial(_draw_frontier, crosses.frontier)))
    return Chapter("Crosses to make", parts)


def _passing_progeny(chosen: pd.DataFrame, goal: Goal) -> dict[str, np.ndarray]:
    """By each limit on one trait: for each cross, the share whose true value is within it."""
    shares = {}
    for limit in goal.limits:
        own = chosen[chosen["trait"] == trait_column(limit.name)]
        if own["sd"].notna().any():
            below = ndtr(((limit.bound - own["mean"]) / own["sd"]).to_numpy())
            shares[limit.text] = below if limit.is_upper else 1 - below
    return shares


def _trust(decision: Decision, goal: Goal, fitted: FittedModel) -> tuple[list[str], ReportTable]:
    chosen, reliability = decision.lines[decision.lines["chosen"]], decision.gains.set_index("trait")["reliability"]
    scores = [fitted.scores.get(trait, {}) for trait in fitted.traits]
    rows = pd.DataFrame(
        {"trait": fitted.traits, "trained on": [len(m.distribution.values) for _, m in fitted.in_order()]}
    )
    rows["reliability"] = [reliability[trait_column(trait)] for trait in fitted.traits]
    text = [
        f"On average, a chosen one has a {chosen['p_top'].mean():.0%} chance of truly being among the best "
        f"{goal.keep}. One picked at random has {decision.lines['p_top'].mean():.0%}.",
        f"All of this rests on the {fitted.name} model, and holds for candidates like those it was trained on, in "
        "environments like theirs. Errors are shared between relatives, so a whole family can disappoint together.",
    ]
    caption = "Reliability is the share of genetic variance that the model expects to predict among these candidates."
    if any(scores):
        rows["r in cross-validation"] = [own.get("value_correlation") for own in scores]
        weak = [
            t for t, own in zip(fitted.traits, scores) if own and not beats_chance(own["value_correlation"], own["n"])
        ]
        if weak := [trait for trait in weak if goal.weight(trait)]:
            text[0] += f" But in cross-validation, {listing(weak)} was predicted no better than chance."
    else:
        caption += " It was not tested on held-out values: `fit --validate` does that."
    return text, ReportTable("The model", rows, caption)


def _draw_lines(lines: pd.DataFrame, average: float, canvas: Canvas) -> None:
    axes, is_check, row = canvas.subplots(), lines["p_top"].isna().to_numpy(), np.arange(len(lines))
    chosen = lines["chosen"].to_numpy()
    axes.axvline(average, color=GREY, linestyle="--", linewidth=0.8)
    for rows, colour, marker, label in (
        (chosen, BLUE, "o", "chosen"),
        (~chosen & ~is_check, GREY, "^", "parent only"),
        (is_check, RED, "s", "check"),
    ):
        if rows.any():
            own = lines[rows]
            style = {"fmt": marker, "color": colour, "markersize": 3.5, "linewidth": 0.9, "label": label}
            axes.errorbar(own[INDEX], row[rows], xerr=_Z * own["index_sd"], **style)  # type: ignore[arg-type]
    axes.set_yticks(row, [shorten(name) for name in lines["id"]], fontsize=8)
    axes.set(ylim=(len(lines) - 0.4, -0.6), xlabel="index")
    if not chosen.all():
        canvas.legend(loc="outside right upper")


def _draw_frontier(plans: pd.DataFrame, canvas: Canvas) -> None:
    axes, name = canvas.subplots(), "mean" if plans["usefulness"].isna().any() else "usefulness"
    axes.plot(100 * plans["diversity"], plans[name], "o-", color=BLUE, markersize=3.5)
    chosen = plans[plans["chosen"]]
    axes.plot(100 * chosen["diversity"], chosen[name], "o", color=RED, markersize=8, label="chosen")
    axes.set(xlabel="diversity that the parents keep (%)", ylabel=f"{name} of the crosses, on the index")
    axes.legend()
