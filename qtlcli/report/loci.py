"""Table 5, and the report's account of the loci."""

from functools import partial

import pandas as pd

from qtlcli.data.genetic_map import natural_key
from qtlcli.errors import counted, listing
from qtlcli.qtl.methods import Loci
from qtlcli.report import loci_figures
from qtlcli.report.document import Figure, Report, Section, Table

MOST_TRAITS = 12  # that get a sentence and figures of their own
_HEADINGS = {"position_low": "from", "position_high": "to", "p_genomewide": "genome-wide p"}


def _places(loci: pd.DataFrame, alpha: float) -> str:
    """Such as '2H(39.3, 68.2*), 3H(56.1)', or marker names where there is no map. A star marks a lack of support."""
    by_chromosome: dict[str, list[tuple[float, str]]] = {}
    named = []
    for locus in loci.itertuples():
        star = "" if locus.p_genomewide < alpha else "*"
        if locus.chromosome:
            text = f"{locus.position:.{0 if locus.position >= 2000 else 1}f}{star}"
            by_chromosome.setdefault(locus.chromosome, []).append((locus.position, text))
        else:
            named.append(locus.marker + star)
    placed = (
        f"{name}({', '.join(text for _, text in sorted(by_chromosome[name]))})"
        for name in sorted(by_chromosome, key=natural_key)
    )
    return ", ".join([*placed, *named])


def table5(found: Loci, most: int | None = None) -> pd.DataFrame:
    """With `most`, a cell names only that many loci, the best supported."""
    cells = {}
    for key, loci in found.loci.groupby(["trait", "method"]):
        shown = loci.sort_values("p_genomewide", kind="stable").head(most).sort_index() if most else loci
        cells[key] = _places(shown, found.alpha) + (
            f" and {len(loci) - len(shown)} more" if len(shown) < len(loci) else ""
        )
    columns = {method: [cells.get((trait, method), "") for trait in found.traits] for method in found.methods}
    return pd.DataFrame({"trait": found.traits} | columns)


def _preference(found: Loci, method: str) -> int:
    """Lower for a more precise method."""
    return ["bayes", "cim", "sml", "mr", *found.methods].index(method)


def supported(found: Loci) -> pd.DataFrame:
    """On each chromosome, the supported loci of the most precise method that has any there."""
    loci, keys = found.loci[found.loci["p_genomewide"] < found.alpha], ["trait", "chromosome"]
    preference = loci["method"].map(lambda method: _preference(found, method))
    return loci[preference == preference.groupby([loci[key] for key in keys]).transform("min")] if len(loci) else loci


def loci_phrases(found: Loci) -> dict[str, str]:
    """For each trait, its supported loci in words."""
    phrases = dict.fromkeys(found.traits, "no supported locus")
    for best in found.loci.sort_values("p_genomewide", kind="stable").drop_duplicates("trait").itertuples():
        phrases[best.trait] += (
            f"; the best candidate is {best.marker}, from {best.method} (p = {best.p_genomewide:.2g})"
        )
    for trait, loci in supported(found).groupby("trait"):
        noun = "1 supported locus" if len(loci) == 1 else f"{len(loci)} supported loci"
        phrases[trait] = f"{noun}{', the first being' if len(loci) > 8 else ':'} {_places(loci.head(8), found.alpha)}"
    return phrases


def loci_overview(found: Loci) -> str:
    having, unit = (
        supported(found)["trait"].nunique(),
        f" Loci are written chromosome(positions in {found.unit})." if found.unit else "",
    )
    share = (
        f": {having} of {len(found.traits)} traits {'has' if having == 1 else 'have'} one" if found.traits[1:] else ""
    )
    rule = f"A locus is supported if its genome-wide p is below {found.alpha:g}"
    return f"{rule}{share}.{unit}"


def loci_sections(found: Loci) -> list[Section]:
    best = supported(found)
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
    parts: list[str | Table | Figure] = [
        Table(
            "Table 5. Loci by method",
            table5(found, most=16),
            f"* Not supported: genome-wide p is {found.alpha:g} or more, given the supported loci listed before it. "
            "Such a marker may help to predict, but is no evidence of a gene.",
        )
    ]
    if len(best):
        caption = (
            "Effect is half the difference between the homozygotes. Stability is the share of resamples that find "
            "the locus. Each chromosome shows one method's loci, and qtl.csv has them all."
        )
        parts.append(Table("Supported loci", details, caption))
    if len(shown) < len(found.traits):
        parts.append(
            f"The figures show the {len(shown)} traits whose loci explain most: {listing(shown, MOST_TRAITS)}."
        )
    if found.unit and len(best):
        caption = "The supported loci, with their intervals."
        draw = partial(loci_figures.chromosome_map, found, best, shown)
        parts.append(Figure("loci", caption, (9, 0.9 + 0.3 * len(shown)), draw))
    panels = len(loci_figures.scanned(found))
    caption = "Dashed lines are thresholds. Triangles are the loci listed: filled if supported."
    scans: list[str | Table | Figure] = [
        Figure(
            f"scan {trait}",
            f"Genome scans of {trait}. {caption}",
            (9, 0.8 + 0.95 * panels),
            partial(loci_figures.scans, found, trait),
        )
        for trait in shown
    ]
    return [Section("Loci", parts), Section("Genome scans", scans)]


def loci_report(found: Loci) -> Report:
    phrases = loci_phrases(found) if len(found.traits) <= MOST_TRAITS else {}
    summary = [loci_overview(found), *(f"{trait}: {phrase}." for trait, phrase in phrases.items())]
    return Report(f"Loci for {counted(len(found.traits), 'trait')}", summary, loci_sections(found))
