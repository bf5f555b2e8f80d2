"""The report's account of the loci."""

from functools import partial

import pandas as pd

from qtlcli.errors import counted, listing
from qtlcli.qtl.tables import FoundLoci, table5
from qtlcli.report import loci_figures
from qtlcli.report.document import THREE_DIGITS, Chapter, Figure, Report, ReportTable

MOST_TRAITS = 12  # that get a sentence and figures of their own
_MOST_NAMED = 8  # loci in a sentence
_HEADINGS = {
    "chromosome": "chr",
    "position_low": "interval",
    "lod": "LOD",
    "se": "SE",
    "dominance": "d",
    "increasing_allele": "higher allele",
    "variance_explained": "% var",
    "p_genomewide": "p",
}
_METHODS = {
    "scan": "the search that gives the loci above, with its weaker ones",
    "nd": "the markers that nd-lr-selected keeps",
    "fcbf": "all that the FCBF filter keeps",
    "mr": "single-marker regression",
    "cim": "composite interval mapping",
    "sml": "elimination of markers from a ridge regression",
    "bayes": "Bayesian selection of markers",
}
_KINSHIP = {
    "none": "no kinship term",
    "loco": "kinship from the other chromosomes",
    "all": "kinship from all markers",
}
Parts = list[str | ReportTable | Figure]


def _located(found: FoundLoci, loci: pd.DataFrame) -> list[str]:
    """Such as '4 at 29.5 cM', or the marker's name where it has no place."""
    unit, size = loci_figures.shown_unit(found)
    return [
        f"{chromosome} at {position / size:.{1 if unit == 'cM' else 2}f} {unit}" if chromosome else marker
        for marker, chromosome, position in zip(loci["marker"], loci["chromosome"], loci["position"])
    ]


def loci_phrases(found: FoundLoci) -> dict[str, str]:
    """For each trait, its significant loci in words."""
    phrases = dict.fromkeys(found.results, "no significant locus")
    for trait, loci in found.loci.groupby("trait"):
        named = [f"{place} (LOD {lod:.1f})" for place, lod in zip(_located(found, loci), loci["lod"])]
        noun = "1 significant locus" if len(loci) == 1 else f"{len(loci)} significant loci"
        phrases[trait] = f"{noun}: {'chromosome ' * bool(loci['chromosome'].iloc[0])}{listing(named, _MOST_NAMED)}"
    for trait, own in found.results.items():
        if regions := own.methods["scan"].loci[len(own.places) :][: own.regions]:
            places = _located(found, pd.DataFrame(map(vars, regions)))
            named = [f"{place} (LOD {region.statistic:.1f})" for place, region in zip(places, regions)]
            phrases[trait] += f". High peaks that polygenes could explain: {listing(named, _MOST_NAMED // 2)}"
    return phrases


def loci_overview(found: FoundLoci) -> str:
    having, traits, search = found.loci["trait"].nunique(), len(found.results), found.search
    share = f": {having} of {traits} traits {'has' if having == 1 else 'have'} one" if traits > 1 else ""
    kinship, rule = _KINSHIP[search.kinship.kind], ""
    if search.kinship.families:
        kinship, rule = (
            _KINSHIP["loco"],
            " In connected families like these, many small effects along a chromosome can add up to a high peak, "
            f"so a locus must also stand out with {_KINSHIP['all']}. The other high peaks are in qtl.csv, and "
            "--kinship loco counts them as loci.",
        )
    test = f"Haley-Knott scan every {search.step:g} cM, on Haldane's map," if found.grid.cross else "scan"
    return (
        f"Loci are from a {test} with {kinship}. One is significant if, given the trait's other loci, its "
        f"genome-wide p from {search.permutations:,} permutations is below {search.alpha:g}{share}.{rule}"
    )


def _loci_table(found: FoundLoci) -> ReportTable:
    loci, (unit, size) = found.loci, loci_figures.shown_unit(found)
    form = ".1f" if unit == "cM" else ".2f"
    ends = zip(loci["position_low"] / size, loci["position_high"] / size)
    rows = loci.assign(
        position=loci["position"] / size,
        position_low=[None if pd.isna(low) else f"{low:{form}} to {high:{form}}" for low, high in ends],
        variance_explained=100 * loci["variance_explained"],
    )
    left_out = ["position_high", "p"] + ["chromosome"] * (not unit) + ["trait"] * (len(found.results) == 1)
    rows = rows.drop(columns=left_out).dropna(axis=1, how="all").rename(columns=_HEADINGS | {"position": unit})
    dominance = ", and d, dominance, the heterozygote's excess over their mean" * ("d" in rows)
    caption = (
        f"Each locus is fitted with the trait's others. "
        f"Effect is half the difference between the homozygotes{dominance}. "
        "p is genome-wide, and q is the false discovery rate over all the traits. loci.csv has the pointwise p too."
    )
    if found.grid.strata.any():
        caption += " Where only some were typed, p allows for that and the LOD does not, so their orders can differ."
    if ranked := [trait for trait in loci["trait"].unique() if found.results[trait].ranked]:
        caption += f" Tested on ranks, with effects as measured, so that the two can disagree: {listing(ranked)}."
    formats = {"LOD": ".1f", "% var": ".1f", unit: form} | dict.fromkeys(("effect", "SE", "d"), THREE_DIGITS)
    return ReportTable("Significant loci", rows, caption, formats=formats)


def _trait_figures(found: FoundLoci, trait: str) -> Parts:
    own, ranks = found.results[trait], " The tests are of its ranks." * found.results[trait].ranked
    marks = "The dashed line is the genome-wide threshold, and triangles are the loci."
    if len(own.profiles) > 1:
        marks += " Thin curves are their LODs given each other, as in the table. Those have thresholds of their own."
    elif len(own.places) > 1:
        marks += " They are tested given each other, so one can lie below that line, or beside a peak."
    marks += " The threshold is higher where only some lines are typed." * bool(found.grid.strata.any())
    if found.grid.cross:
        caption, size, draw = f"LOD curve of {trait}, one place at a time.", (9, 2.4), loci_figures.lod_curve
    else:
        caption, size, draw = f"Manhattan and QQ plots of {trait}.", (9, 2.6), loci_figures.manhattan
    parts: Parts = [Figure(f"scan {trait}", f"{caption} {marks}{ranks}", size, partial(draw, found, trait))]
    if own.places:
        names = _located(found, found.loci[found.loci["trait"] == trait])[: loci_figures.MOST_PANELS]
        noun = found.search.trainers.cohort.population.noun
        which = "each locus" if len(names) == len(own.places) else f"its {len(names)} largest loci"
        caption = f"{trait} as measured, by the likeliest genotype at {which}, with the number of {noun}s. "
        caption += "Bars are means, with two standard errors."
        caption += " Those whose genotype is in doubt are left out." * bool(found.grid.cross)
        size = (9, 0.3 + 1.8 * -(-len(names) // loci_figures.PANELS_ACROSS))
        parts.append(
            Figure(f"genotypes {trait}", caption, size, partial(loci_figures.by_genotype, found, trait, names))
        )
    return parts


def _by_method(found: FoundLoci, shown: list[str]) -> Parts:
    unit, methods = found.grid.places.unit, loci_figures.other_methods(found)
    caption = (
        f"Loci are written chromosome(positions in {unit}). "
        * bool(unit)
        + f"ns: not significant, with a genome-wide p of {found.search.alpha:g} or more given the method's significant "
        "loci. Such a marker may help to predict, but is no evidence of a gene. qtl.csv has the details. "
        + " ".join(f"{name} is {_METHODS[name]}." for name in found.search.methods)
    )
    title = "Table 5 of the FCBF study. " * bool(methods) + "Loci by method"
    parts: Parts = [ReportTable(title, table5(found, most=16, mark=" ns"), caption)]
    caption = "Dashed lines are thresholds. Triangles are the loci listed: filled if significant."
    if {"nd", "fcbf"} & set(methods):
        caption += " SU, symmetrical uncertainty, is how much a marker tells of the trait's rank, from 0 to 1."
    for trait in shown if methods else ():
        draw = partial(loci_figures.method_scans, found, trait)
        parts.append(Figure(f"methods {trait}", f"Scans of {trait}. {caption}", (9, 0.8 + 0.95 * len(methods)), draw))
    return parts


def loci_chapters(found: FoundLoci) -> list[Chapter]:
    traits, strength = list(found.results), found.loci.groupby("trait")["lod"].sum()
    shown = sorted(sorted(traits, key=lambda trait: -strength.get(trait, 0))[:MOST_TRAITS], key=traits.index)
    loci: Parts = [_loci_table(found) if len(found.loci) else "No trait has a significant locus."]
    if found.grid.places.unit and len(strength) > 1:
        having = [trait for trait in traits if trait in strength]
        size = (9, 0.9 + min(0.22 * len(having), 9))
        caption = "The significant loci, with their intervals."
        loci.append(Figure("loci", caption, size, partial(loci_figures.chromosome_map, found, having)))
    scans: Parts = [part for trait in shown for part in _trait_figures(found, trait)]
    if len(shown) < len(traits):
        scans.insert(0, f"These are the {len(shown)} traits with the strongest loci: {listing(shown, MOST_TRAITS)}.")
    return [Chapter("Loci", loci), Chapter("Genome scans", scans), Chapter("Loci by method", _by_method(found, shown))]


def loci_report(found: FoundLoci) -> Report:
    phrases = loci_phrases(found) if len(found.results) <= MOST_TRAITS else {}
    summary = [*(f"{trait}: {phrase}." for trait, phrase in phrases.items()), loci_overview(found)]
    return Report(f"Loci for {counted(len(found.results), 'trait')}", summary, loci_chapters(found))
