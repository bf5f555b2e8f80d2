"""The loci of all traits and methods, as tables."""

from dataclasses import astuple, dataclass, fields

import numpy as np
import pandas as pd

from qtlcli.data.genetic_map import natural_key
from qtlcli.qtl.evidence import LocusEvidence
from qtlcli.qtl.methods import Search, TraitResult


@dataclass(frozen=True)
class FoundLoci:
    methods: list[str]
    traits: list[str]  # those that did not fail
    loci: pd.DataFrame
    scan: pd.DataFrame
    alpha: float
    unit: str  # of the positions

    @classmethod
    def of(cls, search: Search, results: list[TraitResult]) -> "FoundLoci":
        """At least one of the `results` must not be a failure."""
        parts = [(result.trait, own) for result in results for own in result.methods]
        loci = [
            (trait, own.method, order, *astuple(locus))
            for trait, own in parts
            for order, locus in enumerate(own.loci, 1)
        ]
        names = ["trait", "method", "order", *(column.name for column in fields(LocusEvidence))]
        sizes = [len(own.statistic) for _, own in parts]
        scan = {
            "trait": np.repeat(np.array([trait for trait, _ in parts], dtype=object), sizes),
            "method": np.repeat(np.array([own.method for _, own in parts], dtype=object), sizes),
            "marker": [marker for _, own in parts for marker in own.places.markers],
            "chromosome": np.concatenate([own.places.chromosome for _, own in parts]),
            "position": np.concatenate([own.places.position for _, own in parts]),
            "statistic": np.concatenate([own.statistic for _, own in parts]),
            "threshold": np.repeat([own.threshold for _, own in parts], sizes),
        }
        traits, unit = [result.trait for result in results if not result.failure], parts[0][1].places.unit
        return cls(search.methods, traits, pd.DataFrame(loci, columns=names), pd.DataFrame(scan), search.alpha, unit)


def place_names(loci: pd.DataFrame, alpha: float) -> str:
    """Such as '2H(39.3, 68.2*), 3H(56.1)', or marker names where there is no map. A star means not significant."""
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


def table5(found: FoundLoci, most: int | None = None) -> pd.DataFrame:
    """With `most`, a cell names only that many loci, the most significant."""
    cells = {}
    for key, loci in found.loci.groupby(["trait", "method"]):
        shown = loci.sort_values("p_genomewide", kind="stable").head(most).sort_index() if most else loci
        cells[key] = place_names(shown, found.alpha) + (
            f" and {len(loci) - len(shown)} more" if len(shown) < len(loci) else ""
        )
    columns = {method: [cells.get((trait, method), "") for trait in found.traits] for method in found.methods}
    return pd.DataFrame({"trait": found.traits} | columns)


def _preference(found: FoundLoci, method: str) -> int:
    """Lower for a more precise method."""
    return ["bayes", "cim", "sml", "mr", *found.methods].index(method)


def significant(found: FoundLoci) -> pd.DataFrame:
    """On each chromosome, the significant loci of the most precise method that has any there."""
    loci, keys = found.loci[found.loci["p_genomewide"] < found.alpha], ["trait", "chromosome"]
    preference = loci["method"].map(lambda method: _preference(found, method))
    return loci[preference == preference.groupby([loci[key] for key in keys]).transform("min")] if len(loci) else loci
