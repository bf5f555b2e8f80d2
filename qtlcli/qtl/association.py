"""The single-locus scan of one trait, and the scale on which it is tested."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from qtlcli.qtl.lod import lod
from qtlcli.qtl.model import TraitModel, p_value
from qtlcli.qtl.scores import is_score
from qtlcli.qtl.significance import kurtosis

_HEAVY_TAILS = 7.0  # kurtosis


def needs_ranks(values: np.ndarray) -> bool:
    """Whether a few extreme values (of lines) would decide a scan. A score with few levels has none."""
    return kurtosis(values) > _HEAVY_TAILS and not is_score(values)


@dataclass(frozen=True)
class Association:
    """Each array has one entry a place. Effects are of the counted allele, in trait units."""

    frequency: np.ndarray
    effect: np.ndarray
    se: np.ndarray
    dominance: np.ndarray
    lod: np.ndarray
    p: np.ndarray
    threshold: np.ndarray  # the LOD that is significant there
    p_threshold: float  # the p that is significant anywhere

    @classmethod
    def of(cls, tested: TraitModel, measured: TraitModel, threshold: float) -> Association:
        """Tests are from one model and effects from the other, which may be the same. `threshold` is a -log10 p."""
        parts, lines = [], tested.background.lines
        for block in tested.scan:
            tests = tested.exact(tested.scan[block], ())
            estimates = tests if measured is tested else measured.exact(measured.scan[block], ())
            effects = (measured.sd * own for own in estimates.effects(block.dominance))
            rest = max(tests.fit.freedom - tests.degrees, 1)
            least = (1 - betaincinv(rest / 2, tests.degrees / 2, p_value(threshold))) * tests.inflation
            parts.append(
                (*effects, lod(tests.share, lines), lod(least, lines), p_value(tests.strength(tests.fair_share)))
            )
        *columns, p = map(np.concatenate, zip(*parts))
        effect, se, dominance, lods, thresholds = (own.astype(np.float32) for own in columns)
        return cls(tested.grid.frequency, effect, se, dominance, lods, p, thresholds, float(p_value(threshold)))
