"""The report's account of the loci."""

from functools import partial

from qtlcli.errors import counted, listing
from qtlcli.qtl.tables import FoundLoci, place_names, significant, table5
from qtlcli.report import loci_figures
from qtlcli.report.document import Chapter, Figure, Report, ReportTable

MOST_TRAITS = 12  # that get a sentence and figures of their own
_HEADINGS = {"position_low": "from", "position_high": "to", "p_genomewide": "genome-wide p"}


def loci_phrases(found: FoundLoci) -> dict[str, str]:
    """For each trait, its significant loci in words."""
    phrases = dict.fromkeys(found.traits, "no significant locus")
    for best in found.loci.sort_values("p_genomewide", kind="stable").drop_duplicates("trait").itertuples():
        phrases[best.trait] += (
            f"; the best candidate is {best.marker}, from {best.method} (p = {best.p_genomewide:.2g})"
        )
    for trait, loci in significant(found).groupby("trait"):
        noun = "1 significant locus" if len(loci) == 1 else f"{len(loci)} significant loci"
        phrases[trait] = (
            f"{noun}{', the first being' if len(loci) > 8 else ':'} {place_names(loci.head(8), found.alpha)}"
        )
    return phrases


def loci_overview(found: FoundLoci) -> str:
    having, unit = (
        significant(found)["trait"].nunique(),
        f" Loci are written chromosome(positions in {found.unit})." if found.unit else "",
    )
    share = (
        f": {having} of {len(found.traits)} traits {'has' if having == 1 else 'have'} one" if found.traits[1:] else ""
    )
    rule = f"A locus is significant if its genome-wide p is below {found.alpha:g}"
    return f"{rule}{share}.{unit}"


def loci_chapters(found: FoundLoci) -> list[Chapter]:
    best = significant(found)
    strength = best.groupby("trait")["variance_explained"].sum()
    shown = sorted(sorted(found.traits, key=lambda t: -strength.get(t, 0))[:MOST_TRAITS], key=found.traits.index)
    columns = ["trait", "method", "marker", "chromosome", "position", "position_low", "position_high", "effect"]
    details = best[[*columns, "increasing_allele", "variance_explained", "p_genomewide", "stability"]]
    details = details.drop(columns=[] if found.unit else columns[3:7]).rename(
        columns=lambda name: _HEADINGS.get(name, name.replace("_", " "))
    )
    if found.unit == "bp":
        whole = [name for name in details if name in ("position", "from", "to")]
        details = details.round(dict.fromkeys(whole, 0)).astype(dict.fromkeys(whole, "Int64"))
    parts: list[str | ReportTable | Figure] = [
        ReportTable(
            "Table 5. Loci by method",
            table5(found, most=16),
            f"* Not significant: genome-wide p is {found.alpha:g} or more, given the significant loci before it. "
            "Such a marker may help to predict, but is no evidence of a gene.",
        )
    ]
    if len(best):
        caption = (
            "Effect is half the difference between the homozygotes. Stability is the share of resamples that find "
            "the locus. Each chromosome shows one method's loci, and qtl.csv has them all."
        )
        parts.append(ReportTable("Significant loci", details, caption))
    if len(shown) < len(found.traits):
        parts.append(
            f"The figures show the {len(shown)} traits whose loci explain most: {listing(shown, MOST_TRAITS)}."
        )
    if found.unit and len(best):
        caption = "The significant loci, with their intervals."
        draw = partial(loci_figures.chromosome_map, found, best, shown)
        parts.append(Figure("loci", caption, (9, 0.9 + 0.3 * len(shown)), draw))
    panels = len(loci_figures.scanned(found))
    caption = "Dashed lines are thresholds. Triangles are the loci listed: filled if significant."
    scans: list[str | ReportTable | Figure] = [
        Figure(
            f"scan {trait}",
            f"Genome scans of {trait}. {caption}",
            (9, 0.8 + 0.95 * panels),
            partial(loci_figures.scans, found, trait),
        )
        for trait in shown
    ]
    return [Chapter("Loci", parts), Chapter("Genome scans", scans)]


def loci_report(found: FoundLoci) -> Report:
    phrases = loci_phrases(found) if len(found.traits) <= MOST_TRAITS else {}
    summary = [loci_overview(found), *(f"{trait}: {phrase}." for trait, phrase in phrases.items())]
    return Report(f"Loci for {counted(len(found.traits), 'trait')}", summary, loci_chapters(found))
