"""`bayes`: the posterior probability that the 20 cM round a marker hold a real effect."""

import numpy as np

from qtlcli.learn.posterior import Prior, sample, unsettled
from qtlcli.learn.scale import Scale
from qtlcli.learn.training import Training
from qtlcli.qtl.genome import Finding, Genome, Locus

# Unlike the prior for prediction, this one has no tiny effects: they belong to the kernel term, and are not loci.
PRIOR = Prior(sizes=(1.0, 4.0), expected=(1.5, 0.5), firmness=0.3, scale=0.06, scale_shape=20, genetic=0.003, noise=0.1)
CUT = 0.5
_DRAWS = 1000


def bayes(training: Training, genome: Genome) -> Finding:
    trait = Scale.fitted(training.values, genome.lines.radial).to_model(training.values)
    drawn = sample(genome.lines, trait, PRIOR, min(_DRAWS, 20_000_000 // len(genome.order)), 3 * genome.settings.sweeps)
    included = drawn.effects != 0
    own = included.mean(axis=0)
    windows = {marker: genome.near(marker) for marker in np.flatnonzero(own >= 0.01).tolist()}

    def probabilities() -> dict[int, float]:
        return {marker: included[:, window].any(axis=1).mean() for marker, window in windows.items()}

    chances, curve, loci = probabilities(), own.copy(), []
    for marker, chance in chances.items():
        curve[marker] = chance
    while passing := [marker for marker, chance in chances.items() if chance > CUT]:
        best = max(passing, key=lambda marker: chances[marker] + 0.25 * own[marker])
        loci.append(Locus(best, chances[best]))
        included[:, windows[best]] = False
        taken = set(windows[best].tolist())
        windows = {marker: windows[marker] for marker in passing if marker not in taken and marker != best}
        chances = probabilities()
    # Large loci first, because each is tested with the earlier ones held fixed.
    loci.sort(key=lambda locus: -abs(genome.x[locus.marker] @ training.values) / genome.lengths[locus.marker])
    return Finding(loci, curve, CUT, caution=unsettled(drawn))
