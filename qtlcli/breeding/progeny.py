"""What two parents' inbred progeny will vary by, and how related parents are: for all pairs at once."""

import numpy as np

from qtlcli.data.genetic_map import GeneticMap, recombination
from qtlcli.runs import as_slice, chunks

_ROWS = 2000


def progeny_variances(
    shares: np.ndarray, mean: np.ndarray, errors: np.ndarray, genetic_map: GeneticMap, *, selfed: bool
) -> np.ndarray:
    """Parents x parents: the posterior mean of the genetic variance among doubled haploids, or `selfed` lines.

    `shares` are markers x parents, and the effects have this `mean` (markers) and these `errors` (draws x markers).
    For parents that differ by d, the variance is the sum over pairs of markers of d d b b (1 - 2r) / 4. That is a
    quadratic form in d, so one product of the parents' calls gives it for every pair.
    """
    shares = shares - shares.mean(axis=1, keepdims=True)
    effects = np.vstack([mean, errors / np.sqrt(max(len(errors), 1))], dtype=np.float32)
    alone = np.flatnonzero(~genetic_map.placed)  # each is taken to assort by itself
    products = ((shares[alone].T * (effects[:, alone] ** 2).sum(axis=0)) @ shares[alone]).astype(float)
    for markers in genetic_map.chromosomes().values():
        own, calls, position = effects[:, markers], shares[markers], genetic_map.position[markers].astype(np.float32)
        for rows in map(as_slice, chunks(range(len(markers)), _ROWS)):
            linked = 1 - 2 * recombination(np.abs(position[rows, None] - position), selfed)
            products += calls[rows].T @ ((own[:, rows].T @ own * linked) @ calls)
    return ((products.diagonal()[:, None] + products.diagonal() - products - products.T) / 4).clip(0)


def coancestry(shares: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    """Parents x parents: 0 where their alleles differ as often as two training lines' do, and 1 where they never do."""
    totals, products = shares.sum(axis=0, dtype=float), (shares.T @ shares).astype(float)
    return 1 - (totals[:, None] + totals - 2 * products) / (2 * frequency @ (1 - frequency))
