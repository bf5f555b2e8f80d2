"""Signs that a file without allele names counts other alleles than the training file did."""

from dataclasses import dataclass

import numpy as np

from qtlcli.data.genotypes import FULL, MISSING, Genotypes
from qtlcli.errors import counted
from qtlcli.markers.imputation import Imputer

_RUNS, _RUN, _MOST_LINES = 20, 50, 2000  # markers are compared in runs of neighbours


@dataclass(frozen=True)
class LinkedPairs:
    """Pairs of markers that are strongly correlated in the training lines. Reversing one of a pair turns the sign."""

    first: list[str]
    second: list[str]
    correlation: list[float]
    discordance: list[float]  # the share of double homozygotes that go against that sign

    @classmethod
    def of(cls, markers: list[str], calls: np.ndarray, order: np.ndarray) -> LinkedPairs:
        """From `calls` (markers x lines) at the rows `order`, in which neighbours are likely to be linked."""
        starts = np.linspace(0, max(len(order) - _RUN, 0), _RUNS).astype(int)
        rows = order[np.unique((starts[:, None] + np.arange(_RUN)).clip(max=len(order) - 1))]
        sample = calls[rows][:, :: -(-calls.shape[1] // _MOST_LINES)]
        unit = _unit_rows(sample)
        products = unit @ unit.T
        np.fill_diagonal(products, 0)
        partners = np.sort(np.column_stack([np.arange(len(rows)), np.abs(products).argmax(axis=1)]), axis=1)
        first, second = np.unique(partners, axis=0).T
        strong = np.abs(products[first, second]) > max(0.5, 5 / np.sqrt(sample.shape[1]))
        first, second = first[strong], second[strong]
        correlation = products[first, second]
        against, both = _discordant(sample[first], sample[second], correlation)
        names = ([markers[row] for row in rows[side]] for side in (first, second))
        return cls(next(names), next(names), correlation.round(3).tolist(), (against / both.clip(1)).round(3).tolist())

    def contradiction(self, new: Genotypes) -> str:
        """How the new lines show that markers are reversed, or nothing."""
        row_of = {marker: row for row, marker in enumerate(new.markers)}
        rows = np.array([[row_of.get(name, -1) for name in side] for side in (self.first, self.second)], dtype=int)
        present = (rows >= 0).all(axis=0)
        (first, second), expected = new.calls[rows[:, present]], np.array(self.correlation)[present]
        agreement = np.einsum("ij,ij->i", _unit_rows(first), _unit_rows(second)) * np.sign(expected)
        clear = np.abs(agreement) > max(0.5, 3.3 / np.sqrt(len(new.ids)))
        if (turned := int((clear & (agreement < 0)).sum())) > 0.05 * clear.sum() + 1:
            return (
                f"the correlation has changed sign in {turned} of {counted(int(clear.sum()), 'pair')} of linked markers"
            )
        # A few lines give no correlations, but still show which alleles they carry together.
        against, both = _discordant(first, second, expected)
        usual, pairs = np.array(self.discordance)[present] @ both, np.count_nonzero(both)
        if pairs and (against.sum() - usual) / both.sum() > 0.15 + 1 / np.sqrt(pairs):
            return (
                f"{against.sum() / both.sum():.0%} of the calls at linked markers pair alleles that training kept apart"
            )
        return ""


def rare_alleles_turned(calls: np.ndarray, imputer: Imputer) -> str:
    """The same from allele frequencies, which need no linkage. `calls` are the imputer's markers x new lines."""
    rare = np.flatnonzero(imputer.mean < 0.2 * FULL)[:5000]
    typed = (calls[rare] != MISSING).sum(axis=1)
    rare, typed = rare[typed >= 20], typed[typed >= 20]
    share = np.where(calls[rare] == MISSING, 0, calls[rare]).sum(axis=1) / (FULL * typed)
    turned = np.where(imputer.flip[rare], 1 - share, share) > 0.7
    if len(rare) < 20 or turned.mean() <= 0.25:
        return ""
    return f"at {turned.mean():.0%} of the markers whose minor allele was rare in training, it is now the common one"


def _unit_rows(calls: np.ndarray) -> np.ndarray:
    typed = calls != MISSING
    means = (calls * typed).sum(axis=1, keepdims=True) / typed.sum(axis=1, keepdims=True).clip(1)
    centred = np.where(typed, calls - means, 0)
    return centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-9)


def _discordant(first: np.ndarray, second: np.ndarray, correlation: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pair, the lines whose two homozygotes go against its sign, and all that are homozygous at both."""
    one, other = ((calls == FULL).view(np.int8) - (calls == 0).view(np.int8) for calls in (first, second))
    products = one * other * np.sign(correlation).astype(np.int8)[:, None]
    return np.count_nonzero(products < 0, axis=1), np.count_nonzero(products, axis=1)
