"""The loci of all traits and methods, as tables."""

from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from qtlcli.data.genetic_map import natural_key
from qtlcli.data.genotypes import UNNAMED
from qtlcli.data.line_values import LineValues
from qtlcli.lazy import lazy
from qtlcli.markers.grid import Grid
from qtlcli.qtl.evidence import LocusEvidence
from qtlcli.qtl.methods import Search, TraitResult
from qtlcli.runs import as_slice

_EVIDENCE = [column.name for column in fields(LocusEvidence)]
_LOCI = ["trait", "marker", "chromosome", "position", "position_low", "position_high", "lod", "effect", "se"]
_LOCI += ["dominance", "increasing_allele", "variance_explained", "p", "p_genomewide"]


@dataclass(frozen=True)
class FoundLoci:
    search: Search
    results: dict[str, TraitResult]  # by trait, without those that failed

    @property
    def grid(self) -> Grid:
        return self.search.grid

    @property
    def values(self) -> LineValues:
        return self.search.trainers.cohort.values

    @lazy
    def loci(self) -> pd.DataFrame:
        """The answer: the scan's significant loci, each trait's largest first."""
        rows = [
            {"trait": trait} | vars(locus)
            for trait, own in self.results.items()
            for locus in own.methods["scan"].loci[: len(own.places)]
        ]
        table = _typed(pd.DataFrame(rows, columns=_LOCI))
        return table.assign(q=false_discovery_rates(table["p_genomewide"].to_numpy(), len(self.results)))

    @lazy
    def by_method(self) -> pd.DataFrame:
        """What each of the chosen methods lists, significant or not."""
        rows = [
            {"trait": trait, "method": method, "order": order} | vars(locus)
            for trait, own in self.results.items()
            for method in self.search.methods
            for order, locus in enumerate(own.methods[method].loci, 1)
        ]
        return _typed(pd.DataFrame(rows, columns=["trait", "method", "order", *_EVIDENCE]))

    def scans(self) -> pd.DataFrame:
        """Each chosen method's statistic along the genome. Columns that repeat are categorical."""
        keys = [(trait, method) for trait in self.results for method in self.search.methods]
        parts = [self.results[trait].methods[method] for trait, method in keys]
        part = np.repeat(np.arange(len(parts)), [len(own.places) for own in parts])
        labels = {name: _coded([key[at] for key in keys], part) for at, name in enumerate(("trait", "method"))}
        numbers = {name: np.concatenate([getattr(own, name) for own in parts]) for name in ("statistic", "threshold")}
        return pd.DataFrame(labels | self._places(np.concatenate([own.places for own in parts])) | numbers, copy=False)

    def association(self) -> pd.DataFrame:
        """The single-locus scan at every marker. Columns that repeat are categorical."""
        grid, traits = self.grid, list(self.results)
        markers, turned = grid.markers, _turned(grid)[grid.markers]
        trait, marker = np.repeat(np.arange(len(traits)), len(markers)), np.tile(np.arange(len(markers)), len(traits))
        names = grid.genotypes.alleles[grid.source[markers], (grid.flip[markers] == turned).astype(int)]

        def column(name: str) -> np.ndarray:
            return np.array([getattr(own.association, name)[markers] for own in self.results.values()])

        numbers = {
            "allele": _coded([name.removeprefix(UNNAMED) for name in names], marker),
            "frequency": np.abs(turned - column("frequency")).ravel(),
            "n": _coded([int(self.values.measured(name).sum()) for name in traits], trait),
            "effect": (column("effect") * np.where(turned, np.float32(-1), np.float32(1))).ravel(),
            **{name: column(name).ravel() for name in ("se", "lod", "p", "dominance")},
        }
        return pd.DataFrame({"trait": _coded(traits, trait)} | self._places(markers[marker]) | numbers, copy=False)

    def _places(self, rows: np.ndarray) -> dict[str, pd.Categorical]:
        places = self.grid.places
        columns = {"marker": places.markers, "chromosome": places.chromosome.tolist(), "position": places.position}
        return {name: _coded(own, rows) for name, own in columns.items()}


def _typed(table: pd.DataFrame) -> pd.DataFrame:
    """So that its columns are numbers even when it has no rows."""
    return table.astype({own.name: float for own in fields(LocusEvidence) if own.type is float and own.name in table})


def _coded(values: list | np.ndarray, rows: np.ndarray) -> pd.Categorical:
    return pd.Categorical(values).take(rows)


def _turned(grid: Grid) -> np.ndarray:
    """Where to show the other allele than the grid counts. A cross coded by parent shows the same one all over."""
    turned, (first, second) = np.zeros(len(grid.source), bool), grid.genotypes.alleles[0]
    if grid.cross and not first.startswith(UNNAMED) and (grid.genotypes.alleles == [first, second]).all():
        for own in map(as_slice, grid.chromosomes):
            turned[own] = (grid.flip[own].mean() > 0.5) == (first < second)
    return turned


def false_discovery_rates(p_genomewide: np.ndarray, traits: int) -> np.ndarray:
    """Benjamini and Hochberg's q, for loci from the scans of so many traits, each of which may give a false one."""
    order, q = np.argsort(p_genomewide, kind="stable"), np.empty(len(p_genomewide))
    rates = p_genomewide[order] * np.maximum(traits / np.arange(1, len(q) + 1), 1)
    q[order] = np.minimum.accumulate(rates[::-1])[::-1].clip(max=1)
    return q


def place_names(loci: pd.DataFrame, alpha: float, mark: str = "*") -> str:
    """Such as '2H(39.3, 68.2*), 3H(56.1)', or marker names where there is no map. The `mark` means not significant."""
    by_chromosome: dict[str, list[tuple[float, str]]] = {}
    named = []
    for marker, chromosome, position, p in zip(
        *(loci[own] for own in ("marker", "chromosome", "position", "p_genomewide"))
    ):
        flag = "" if p < alpha else mark
        if chromosome:
            text = f"{position:.{0 if position >= 2000 else 1}f}{flag}"
            by_chromosome.setdefault(chromosome, []).append((position, text))
        else:
            named.append(marker + flag)
    placed = (
        f"{name}({', '.join(text for _, text in sorted(by_chromosome[name]))})"
        for name in sorted(by_chromosome, key=natural_key)
    )
    return ", ".join([*placed, *named])


def table5(found: FoundLoci, most: int | None = None, mark: str = "*") -> pd.DataFrame:
    """With `most`, a cell names only that many loci, the most significant."""
    cells, traits = {}, list(found.results)
    for key, loci in found.by_method.groupby(["trait", "method"]):
        shown = loci.nsmallest(most, "p_genomewide").sort_index() if most and len(loci) > most else loci
        rest = f" and {len(loci) - len(shown)} more" if len(shown) < len(loci) else ""
        cells[key] = place_names(shown, found.search.alpha, mark) + rest
    columns = {method: [cells.get((trait, method), "") for trait in traits] for method in found.search.methods}
    return pd.DataFrame({"trait": traits} | columns)
