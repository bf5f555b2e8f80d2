"""The regression of a trait on markers that the evidence for loci rests on."""

import numpy as np

from qtlcli.data.genotypes import FULL
from qtlcli.learn.covariates import orthonormal_basis
from qtlcli.learn.gblup import reml
from qtlcli.learn.panel import span
from qtlcli.learn.training import Training
from qtlcli.qtl.cross import cross_type
from qtlcli.qtl.genome import Genome, lod, unit_length


def without(rows: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Each row's residual on the orthonormal columns of `basis`."""
    return rows - (rows @ basis) @ basis.T if basis.size else rows


class Regression:
    """Trait and markers, freed of kinship by a mixed model where that is needed, and of the covariates."""

    def __init__(self, training: Training, genome: Genome) -> None:
        self.genome, lines = genome, genome.lines
        y, fixed, terms = training.values - training.values.mean(), lines.covariate_basis, [genome.x]
        if cross_type(genome) == "f2":
            heterozygous = -np.abs(genome.x + (lines.panel.mean[genome.order, None] / FULL - 0.5).astype(np.float32))
            terms.append(heterozygous - heterozygous.mean(axis=1, keepdims=True))
        if genome.needs_kinship:
            spectrum = lines.additive
            genetic, noise = reml(spectrum.rotate(y), spectrum.values, lines.spent(spectrum))
            half = spectrum.vectors * ((1 + genetic / noise * spectrum.values[:, None]) ** -0.25).astype(np.float32)
            whitening = half.T @ half
            y, fixed, terms = whitening @ y, orthonormal_basis(whitening @ fixed), [term @ whitening for term in terms]
        self.floor = 1e-4 * np.einsum("ij,ij->i", terms[0], terms[0])  # below it, nothing of a marker is left
        self.y, self.terms = without(y, fixed), [without(term, fixed.astype(np.float32)) for term in terms]
        self._nulls: dict[tuple[int, ...], np.ndarray] = {}

    def _basis(self, markers: list[int]) -> np.ndarray:
        return orthonormal_basis(np.vstack([term[markers] for term in self.terms]).T)

    def _directions(self, markers: np.ndarray | slice, basis: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """For the additive term, and then dominance: what each marker adds, and its sum of squares."""
        result: list[tuple[np.ndarray, np.ndarray]] = []
        for term in self.terms:
            rows = without(term[markers], basis)
            for earlier, size in result:
                rows = rows - earlier * (np.einsum("ij,ij->i", rows, earlier) / size)[:, None]
            squares = np.einsum("ij,ij->i", rows, rows)
            result.append((rows, np.where(squares > self.floor[markers], squares, np.inf)))
        return result

    def given(self, others: list[int], markers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each marker's LOD and additive slope, with the `others` in the model."""
        basis = self._basis(others)
        residual, directions = without(self.y, basis), self._directions(markers, basis)
        explained = np.sum([(rows @ residual) ** 2 / squares for rows, squares in directions], axis=0)
        freedom = len(residual) - basis.shape[1] - self.genome.lines.covariate_basis.shape[1]
        return lod(explained / max(residual @ residual, 1e-300), freedom), directions[0][0] @ residual / directions[0][
            1
        ]

    def null(self, others: list[int]) -> np.ndarray:
        """The highest LOD in each permutation of what the `others` leave. A large locus hides the noise's tails."""
        key = tuple(sorted(others))
        if key not in self._nulls:
            permuted = unit_length(without(self.y, self._basis(list(key))))[self.genome.permutations].T
            best = np.zeros(permuted.shape[1])
            for block in self.genome.lines.panel.blocks(max(permuted.shape)):
                directions = self._directions(span(block), np.zeros((0, 0)))
                shares = [(rows @ permuted) ** 2 / squares[:, None] for rows, squares in directions]
                best = np.maximum(best, sum(shares[1:], shares[0]).max(axis=0))
            self._nulls[key] = lod(best, len(self.y))
        return self._nulls[key]
