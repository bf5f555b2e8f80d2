"""The report of `linkage`."""

import math
from collections.abc import Mapping, Sequence

import pandas as pd

from qtlcli.data.genetic_map import natural_key
from qtlcli.errors import counted, listing
from qtlcli.linkage.pair_models import UNRELATED
from qtlcli.linkage.peaks import LOD_DROP
from qtlcli.linkage.statistics import Testing
from qtlcli.linkage.tables import FEW_PAIRS, Scan
from qtlcli.report.document import Chapter, Figure, Report, ReportTable
from qtlcli.report.linkage_figures import close_ups, genome_figure, scan_name

Parts = list[str | ReportTable | Figure]

_MOST_LINES, _MOST_FIGURES, _MOST_ROWS = 8, 8, 30
_SUGGESTIVE = 0.63  # the genome-wide p of a height that chance reaches once a scan, on average
_HEADERS = {"position": "cM", "z": "Z", "lod": "LOD", "p_genomewide": "genome-wide p"}
_STUDY = "Table 3 of the ADTree study of GAW14"


def linkage_report(
    scans: Sequence[Scan],
    tables: Mapping[str, pd.DataFrame],
    loci: Sequence[str],
    testing: Testing,
    populations: Sequence[str],
) -> Report:
    """`tables` are the CSVs by name, `loci` those that were named, and `populations` all, scanned or not."""
    peaks, several = tables["peaks.csv"], len(populations) > 1
    listed = peaks[peaks.p_genomewide < max(_SUGGESTIVE, testing.alpha)]
    chapters = [
        Chapter("Peaks", _peaks(scans, listed, testing.alpha, several)),
        Chapter("Genome scans", _genome_scans(scans, peaks, testing.alpha, several)),
    ]
    if loci:
        chapters.append(Chapter("The named loci", [_at_loci(tables["table3.csv"], loci)]))
    elif len(by_he := listed[listed.statistic == "he"]):
        rows = by_he.head(_MOST_ROWS)[["population", "trait", "marker", "chromosome", "position", "z", "p"]]
        caption = "Haseman-Elston Z at the peaks. table3.csv has every peak with a pointwise p below 0.025."
        chapters.append(
            Chapter("As in the study", [ReportTable(f"As {_STUDY}", rows.rename(columns=_HEADERS), caption)])
        )
    if len(wrong := tables["relationships.csv"]):
        gravest = wrong.sort_values("stated", key=lambda stated: stated == UNRELATED, kind="stable")
        rows = gravest.drop(columns=[] if several else ["population"]).head(_MOST_ROWS // 2)
        caption = "The LOD is for the inferred relationship against the stated one. relationships.csv has every pair."
        table = ReportTable("Pairs whose genotypes contradict the pedigree", rows.rename(columns=_HEADERS), caption, 1)
        chapters.append(Chapter("Relationships", [table]))
    methods: Parts = [_method(name, testing) for name in dict.fromkeys(scan.statistic for scan in scans)]
    summary = _summary(scans, peaks, testing.alpha, several) + _unscanned(scans, populations)
    return Report("Linkage in families", summary, [*chapters, Chapter("Method", methods)])


def _peaks(scans: Sequence[Scan], listed: pd.DataFrame, alpha: float, several: bool) -> Parts:
    if listed.empty:
        return [f"No peak is even suggestive (genome-wide p < {max(_SUGGESTIVE, alpha):g})."]
    significant = listed[listed.p_genomewide < alpha]
    shown = (significant if len(significant) >= _MOST_ROWS // 2 else listed).head(_MOST_ROWS)
    rows = shown.assign(interval=[_interval(row) for _, row in shown.iterrows()])
    columns = ["trait", "chromosome", "position", "interval", "marker", "z", "lod", "p", "p_genomewide", "information"]
    level, weaker = (
        f"significant (genome-wide p < {alpha:g})",
        "only suggestive: chance gives about one such peak a scan",
    )
    if significant.empty:
        verdict = f"No peak is {level}. Those listed are {weaker}."
    elif len(shown) > len(significant):
        verdict = (
            f"The first {'is' if len(significant) == 1 else f'{len(significant)} are'} {level}. The rest are {weaker}."
        )
    else:
        verdict = f"Every peak listed is {level}."
    caption = f"{verdict} Intervals are {LOD_DROP}-LOD, in cM. peaks.csv has all."
    table = ReportTable("Strongest first", rows[["population"] * several + columns].rename(columns=_HEADERS), caption)
    return [table, close_ups(scans, significant if len(significant) else listed.head(1), several)]


def _interval(row: pd.Series) -> str:
    return f"{math.floor(row.position_low)} to {math.ceil(row.position_high)}"


def _genome_scans(scans: Sequence[Scan], peaks: pd.DataFrame, alpha: float, several: bool) -> Parts:
    traits = list(dict.fromkeys(scan.trait for scan in scans))
    drawn = list(dict.fromkeys([*peaks.trait, *traits]))[:_MOST_FIGURES]
    parts: Parts = [genome_figure([scan for scan in scans if scan.trait == trait], alpha, several) for trait in drawn]
    if len(traits) > _MOST_FIGURES:
        parts.append(f"These are the {_MOST_FIGURES} traits with the strongest peaks. scan.csv has all {len(traits)}.")
    return parts


def _method(statistic: str, testing: Testing) -> str:
    simulated = f"Genome-wide p comes from {testing.permutations:,} simulated scans."
    return {
        "npl": "npl measures allele sharing among affected relatives. Z is the mean of the families' scores, which "
        f"incomplete information shrinks. The LOD and p are from Kong and Cox's linear model. {simulated}",
        "score": "score is a variance-component score test on all pairs of relatives. It holds the traits fixed, so it "
        f"is valid however the families were chosen. Z, the LOD and p say the same on three scales. {simulated}",
        "he": f"he is EM Haseman-Elston regression on full sibs, with {testing.pair_weights} weights on the pairs. Its "
        f"Z is the study's, and is not standard normal. p comes from {testing.permutations:,} permutations that keep "
        "sibships whole, and the LOD is the one that this p stands for.",
    }[statistic]


def _summary(scans: Sequence[Scan], peaks: pd.DataFrame, alpha: float, several: bool) -> list[str]:
    traits, together = {scan.trait for scan in scans}, {scan.population for scan in scans if scan.combined}
    able = [scan for scan in scans if not scan.is_powerless]
    powerless = _powerless([scan for scan in scans if scan.is_powerless], alpha, several, alone=not able)

    def place(row: pd.Series) -> str:
        where = " in the scanned populations together" if row.population in together else f" in {row.population}"
        return (
            f"{row.chromosome} at {row.position:.1f} cM ({row.marker}; {_interval(row)} cM), for {row.trait}"
            f"{where * several}: LOD {row.lod:.2f}, genome-wide p {row.p_genomewide:.3f}"
        )

    significant = peaks[peaks.p_genomewide < alpha]
    if significant.empty:
        few, able = [own for own in able if own.has_few_pairs], [own for own in able if not own.has_few_pairs]
        lines = (
            [f"No locus is linked at genome-wide p < {alpha:g}, in a scan of {_scope(able, several)}."] if able else []
        )
        lines += _too_few(few, alpha, several, alone=len(few) == len(scans))
        hint = [f"The strongest hint is on chromosome {place(row)}." for _, row in peaks.head(1).iterrows()]
        return lines + powerless + hint
    linked = sorted(set(significant.chromosome), key=natural_key)
    lines = [_headline(scans, significant, alpha, several)]
    shown = set(significant.chromosome.drop_duplicates().head(_MOST_LINES))
    for name in filter(shown.__contains__, linked):
        own = significant[significant.chromosome == name]
        others = own.drop_duplicates("population").iloc[1:]
        apart = [f"{row.position:.0f} cM in {row.population}" for row in others.itertuples()]
        also = f" Also at {listing(apart)}." if apart else ""
        agreeing = f" Significant for {own.trait.nunique()} of the {len(traits)} traits." if len(traits) > 1 else ""
        borderline = " That is borderline." if own.iloc[0].p_genomewide > alpha / 2 else ""
        lines.append(f"Chromosome {place(own.iloc[0])}.{borderline}{agreeing}{also}")
    if len(shown) < len(linked):
        lines.append(f"The other {len(linked) - len(shown)} are in the tables.")
    return lines + powerless


def _headline(scans: Sequence[Scan], significant: pd.DataFrame, alpha: float, several: bool) -> str:
    """With several scans, what chance would give comes before what was found."""
    scope, where = _scope(scans, several), counted(significant.chromosome.nunique(), "chromosome")
    if len(scans) == 1:
        return f"A scan of {scope} finds linkage at genome-wide p < {alpha:g} on {where}."
    expected = alpha * sum(not scan.is_powerless for scan in scans)
    found = len(significant.drop_duplicates(["population", "trait"]))
    if significant.p_genomewide.min() * len(scans) < alpha:
        verdict = " The strongest shows linkage even allowing for the number of scans."
    else:
        verdict = " That is no more than chance gives." if found <= expected else ""
    return (
        f"In {len(scans)} scans of {scope}, chance alone would bring {round(expected, 2):g} to genome-wide "
        f"p < {alpha:g}. Here {counted(found, 'scan')} {'reaches' if found == 1 else 'reach'} it, on {where}.{verdict}"
    )


def _unscanned(scans: Sequence[Scan], populations: Sequence[str]) -> list[str]:
    """Where a trait was scanned in only some of the populations."""
    done = {(scan.trait, scan.population) for scan in scans}
    traits = dict.fromkeys(scan.trait for scan in scans)
    missing = [f"{trait} in {name}" for name in populations for trait in traits if (trait, name) not in done]
    return [f"Could not be scanned: {listing(missing)}."] if missing else []


def _scope(scans: Sequence[Scan], several: bool) -> str:
    populations = sorted({scan.population for scan in scans if not scan.combined})
    scope = counted(len({scan.trait for scan in scans}), "trait")
    if len(populations) > 1:
        scope += f" in {len(populations)} populations"
    elif several:
        scope += f" in {populations[0] if populations else 'the populations together'}"
    return scope + (f" ({counted(scans[0].result.pairs, 'pair')} of relatives)" if len(scans) == 1 else "")


def _powerless(scans: Sequence[Scan], alpha: float, several: bool, alone: bool) -> list[str]:
    """Of the scans that no genotypes could make significant. They are `alone` if there is no other."""
    if not scans:
        return []
    limits = listing(
        f"{own.result.values.ceiling:.2f} for {scan_name(own, several)} (threshold {own.result.values.threshold:.2f})"
        for own in scans
    )
    whose = "These families" if alone else f"In {counted(len(scans), 'scan')}, the families"
    return [
        f"{whose} cannot reach significance "
        f"(genome-wide p < {alpha:g}) under the {scans[0].statistic} test, whatever their genotypes: the LOD cannot "
        f"exceed {limits}.",
        "That is no evidence against linkage: the test bounds each family's LOD. See Z too, or add families.",
    ]


def _too_few(scans: Sequence[Scan], alpha: float, several: bool, alone: bool) -> list[str]:
    """Of the scans that found nothing among few pairs. They are `alone` if there is no other."""
    if not scans:
        return []
    counts = listing(f"{counted(own.result.pairs, 'pair')} for {scan_name(own, several)}" for own in scans)
    whose = "The data" if alone else f"In {counted(len(scans), 'scan')}, the data"
    return [
        f"{whose} are too few to tell whether a locus is linked: {counts}.",
        f"Nothing reaches genome-wide p < {alpha:g} there, but with under {FEW_PAIRS} pairs of relatives even a locus "
        "that decides the trait is often missed. Add families.",
    ]


def _at_loci(table: pd.DataFrame, loci: Sequence[str]) -> ReportTable:
    """The study's layout: a column a locus."""
    rows, forms = [], {"marker": "", "position": ".2f", "z": ".2f", "lod": ".2f", "p": ".2g"}
    for (population, trait), own in table.groupby(["population", "trait"], sort=False):
        at = own.set_index("locus").reindex(list(loci))
        for index, (column, form) in enumerate(forms.items()):
            cells = ["" if pd.isna(cell) else format(cell, form) for cell in at[column]]
            rows.append([*(("", "") if index else (population, trait)), _HEADERS.get(column, column), *cells])
    caption = "At the scanned marker nearest to each locus. This p is pointwise, which suits a locus named in advance."
    title = f"As {_STUDY}" if set(table.statistic) == {"he"} else f"Laid out like {_STUDY}"
    return ReportTable(title, pd.DataFrame(rows, columns=["population", "trait", "", *loci]), caption)
