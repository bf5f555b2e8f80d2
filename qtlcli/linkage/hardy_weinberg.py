"""The exact test of Hardy-Weinberg proportions."""

import math
from functools import lru_cache

import numpy as np

from qtlcli.data.alleles import Alleles


def hardy_weinberg(alleles: Alleles) -> np.ndarray:
    """Each marker's p. With over two alleles, each is tested against the rest, with Bonferroni's correction."""
    counts, heterozygous = alleles.counts(), alleles.heterozygous()
    people, kinds = counts.sum(axis=1) // 2, np.count_nonzero(counts, axis=1)
    least = np.ones(len(counts))
    for allele in range(1, counts.shape[1]):
        rows = np.flatnonzero((counts[:, allele] > 0) & ((kinds > 2) | (counts[:, :allele].sum(axis=1) == 0)))
        carriers = (alleles.calls[rows, :, 0] == allele) | (alleles.calls[rows, :, 1] == allele)
        cases = people[rows], counts[rows, allele], np.count_nonzero(carriers & heterozygous[rows], axis=1)
        least[rows] = np.minimum(least[rows], list(map(exact_p, *(column.tolist() for column in cases))))
    return np.minimum(least * np.where(kinds > 2, kinds, 1), 1)


def exact_p(people: int, copies: int, heterozygotes: int) -> float:
    """The chance, given the copies of one allele, of a count of heterozygotes that is no likelier than this one."""
    return float(_p_values(people, min(copies, 2 * people - copies))[heterozygotes // 2])


@lru_cache(maxsize=4096)
def _p_values(people: int, rare: int) -> np.ndarray:
    mixed = np.arange(rare % 2, rare - 1, 2)
    # Two more heterozygotes take the place of one homozygote of each kind.
    steps = np.log((rare - mixed) * (2.0 * people - rare - mixed) / ((mixed + 1.0) * (mixed + 2)))
    logs = np.concatenate([[0], np.cumsum(steps)])
    chances = np.exp(logs - logs.max())
    ranked = np.sort(chances)
    return np.cumsum(ranked)[np.searchsorted(ranked, chances * (1 + 1e-9), side="right") - 1] / math.fsum(ranked)
