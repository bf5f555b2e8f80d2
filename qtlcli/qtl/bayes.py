"""`bayes`: the posterior probability that the 20 cM round a marker hold a real effect."""

import numpy as np

from qtlcli.markers.genome import Genome
from qtlcli.prediction.genomic.posterior import Prior, RotatedMarkers, sample
from qtlcli.prediction.genomic.transformation import Transformation
from qtlcli.qtl.finding import Finding, Locus

# Unlike the prior for prediction, this one has no tiny effects: they belong to the kernel term, and are not loci.
PRIOR = Prior(sizes=(1.0, 4.0), expected=(1.5, 0.5), firmness=0.3, scale=0.06, scale_shape=20, genetic=0.003, noise=0.1)
CUT = 0.5
_DRAWS = 1000


def bayes(
    values: np.ndarray,
    genome: Genome,
    rotated: RotatedMarkers,
    *,
    fixed: np.ndarray,
    sweeps: int,
    seed: tuple[int, ...],
) -> Finding:
    """`values` (lines) have the orthonormal `fixed` (lines x rank) regressed out."""
    trait = Transformation.fitted(values, rotated.kinship.basis).to_model(values)
    draws = min(_DRAWS, 20_000_000 // len(genome.order))
    drawn = sample(trait, rotated, PRIOR, fixed=fixed, draws=draws, sweeps=3 * sweeps, seed=seed)
    included = drawn.effects != 0
    own = included.mean(axis=0)
    windows = {marker: genome.near(marker) for marker in np.flatnonzero(own >= 0.01).tolist()}

    def probabilities() -> dict[int, float]:
        return {marker: included[:, window].any(axis=1).mean() for marker, window in windows.items()}

    posterior, curve, loci = probabilities(), own.copy(), []
    for marker, probability in posterior.items():
        curve[marker] = probability
    while passing := [marker for marker, probability in posterior.items() if probability > CUT]:
        best = max(passing, key=lambda marker: posterior[marker] + 0.25 * own[marker])
        loci.append(Locus(best, posterior[best]))
        included[:, windows[best]] = False
        taken = set(windows[best].tolist())
        windows = {marker: windows[marker] for marker in passing if marker not in taken and marker != best}
        posterior = probabilities()
    # Large loci first, because each is tested with the earlier ones held fixed.
    loci.sort(key=lambda locus: -abs(genome.x[locus.marker] @ values) / genome.lengths[locus.marker])
    return Finding(loci, curve, CUT, caution=drawn.caution)
