"""The regression of a trait on markers that the evidence for loci rests on."""

import numpy as np

from qtlcli.data.genotypes import FULL
from qtlcli.markers.dosages import span
from qtlcli.markers.genome import Genome
from qtlcli.markers.kinship import Kinship
from qtlcli.mixed.fixed import orthonormal_basis, residuals
from qtlcli.mixed.kinship_model import reml
from qtlcli.qtl.lod import lod, unit_length


class Regression:
    """Trait and markers, freed of the covariates, and of kinship by a mixed model if one is given.

    `values` (lines) have the orthonormal `fixed` (lines x rank) regressed out. `permutations` are permutations x lines.
    """

    def __init__(
        self,
        values: np.ndarray,
        genome: Genome,
        permutations: np.ndarray,
        *,
        fixed: np.ndarray,
        kinship: Kinship | None,
        dominance: bool,
    ) -> None:
        self.values, self.genome, self.permutations, self.fixed = values, genome, permutations, fixed
        y, terms = values - values.mean(), [genome.x]
        if dominance:
            heterozygous = -np.abs(genome.x + (genome.imputer.mean[genome.order, None] / FULL - 0.5).astype(np.float32))
            terms.append(heterozygous - heterozygous.mean(axis=1, keepdims=True))
        if kinship:
            whitening = reml(y, kinship.basis, fixed).whitening()
            y, fixed, terms = whitening @ y, orthonormal_basis(whitening @ fixed), [term @ whitening for term in terms]
        self.floor = 1e-4 * np.einsum("ij,ij->i", terms[0], terms[0])  # below it, nothing of a marker is left
        self.y, self.terms = residuals(y, fixed), [residuals(term, fixed.astype(np.float32)) for term in terms]
        self._nulls: dict[tuple[int, ...], np.ndarray] = {}

    def _basis(self, markers: list[int]) -> np.ndarray:
        return orthonormal_basis(np.vstack([term[markers] for term in self.terms]).T)

    def _directions(self, markers: np.ndarray | slice, basis: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """For the additive term, and then dominance: what each marker adds, and its sum of squares."""
        result: list[tuple[np.ndarray, np.ndarray]] = []
        for term in self.terms:
            rows = residuals(term[markers], basis)
            for earlier, size in result:
                rows = rows - earlier * (np.einsum("ij,ij->i", rows, earlier) / size)[:, None]
            squares = np.einsum("ij,ij->i", rows, rows)
            result.append((rows, np.where(squares > self.floor[markers], squares, np.inf)))
        return result

    def given(self, others: list[int], markers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each marker's LOD and additive slope, with the `others` in the model."""
        basis = self._basis(others)
        residual, directions = residuals(self.y, basis), self._directions(markers, basis)
        explained = np.sum([(rows @ residual) ** 2 / squares for rows, squares in directions], axis=0)
        freedom, (additive, size) = len(residual) - basis.shape[1] - self.fixed.shape[1], directions[0]
        return lod(explained / max(residual @ residual, 1e-300), freedom), additive @ residual / size

    def null(self, others: list[int]) -> np.ndarray:
        """The highest LOD in each permutation of what the `others` leave. A large locus hides the noise's tails."""
        key = tuple(sorted(others))
        if key not in self._nulls:
            permuted = unit_length(residuals(self.y, self._basis(list(key))))[self.permutations].T
            best = np.zeros(permuted.shape[1])
            for block in self.genome.dosages.blocks(max(permuted.shape)):
                directions = self._directions(span(block), np.zeros((0, 0)))
                shares = [(rows @ permuted) ** 2 / squares[:, None] for rows, squares in directions]
                best = np.maximum(best, sum(shares[1:], shares[0]).max(axis=0))
            self._nulls[key] = lod(best, len(self.y))
        return self._nulls[key]
