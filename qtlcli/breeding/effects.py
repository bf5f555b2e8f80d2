"""The posterior of every trait's additive marker effects, as draws on one list of markers."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from qtlcli.data.genetic_map import GeneticMap
from qtlcli.data.genotypes import FULL, MISSING
from qtlcli.errors import TraitError
from qtlcli.kernels.lapack import cholesky, solve_triangular, symmetric_eigen
from qtlcli.markers.dosages import Dosages
from qtlcli.markers.gram import sum_of_products
from qtlcli.mixed.eigenbasis import Eigenbasis
from qtlcli.prediction.genomic.fit import GenomicFit
from qtlcli.prediction.genomic.term import KinshipTerm
from qtlcli.prediction.model import Batch, FittedModel, TraitModel
from qtlcli.runs import slices
from qtlcli.threads import product, spread

DRAWS, _DRAWS_AT_ONCE = 1000, 125
_LEAST_UNTAUGHT = 2e-4  # of the variance along any direction


@dataclass(frozen=True)
class Candidates:
    """Lines to choose from, on the markers of all the model's traits."""

    ids: list[str]
    map: GeneticMap
    shares: np.ndarray  # markers x lines, float32: of each marker's second allele, with missing calls imputed
    frequency: np.ndarray  # markers: of that allele, among the training lines
    heterozygosity: np.ndarray  # lines: among their calls, over what random mating would give

    @classmethod
    def of(cls, ids: list[str], batches: list[Batch], calls: list[np.ndarray]) -> Candidates:
        """`calls` are, for each batch, its markers x lines."""
        first: dict[str, int] = {}
        for row, name in enumerate(name for batch in batches for name in batch.map.markers):
            first.setdefault(name, row)
        rows, start, shares, frequency = np.array(list(first.values())), 0, [], []
        for batch, own in zip(batches, calls):
            imputer = batch.imputer
            new = rows[(rows >= start) & (rows < start + len(imputer))] - start
            mean, flip = imputer.mean[new] / FULL, imputer.flip[new]
            frequency.append(np.where(flip, 1 - mean, mean))
            shares.append(Dosages(imputer, own).centred(new))
            shares[-1] *= np.where(flip, -1, 1).astype(np.float32)[:, None]
            shares[-1] += frequency[-1].astype(np.float32)[:, None]
            start += len(imputer)
        places = (np.concatenate([getattr(b.map, name) for b in batches])[rows] for name in ("chromosome", "position"))
        genetic_map = GeneticMap(list(first), next(places), next(places), batches[0].map.unit)
        return cls(
            ids, genetic_map, np.concatenate(shares), np.concatenate(frequency), _heterozygosity(batches[0], calls[0])
        )


def _heterozygosity(batch: Batch, calls: np.ndarray) -> np.ndarray:
    some = np.unique(np.linspace(0, len(calls) - 1, 2000).astype(int))
    called, own, mean = calls[some] != MISSING, calls[some] / np.float32(FULL), batch.imputer.mean[some] / FULL
    return (4 * own * (1 - own) * called).sum(axis=0) / ((2 * mean * (1 - mean)) @ called + 1e-12)


def effect_draws(
    fitted: FittedModel, markers: list[str], seed: tuple[int, ...]
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """For each trait: its name, its mean effects (markers), and draws of their errors (DRAWS x markers, float32).

    An effect is the change in trait units from the first allele's homozygote to the second's. What the training lines
    left unknown is drawn as correlated between traits as their estimates are.
    """
    row_of = {name: row for row, name in enumerate(markers)}
    pairs = [(batch, model) for batch in fitted.batches for model in batch.models]
    rows = {id(batch): np.array([row_of[name] for name in batch.map.markers]) for batch in fitted.batches}
    means = np.zeros((len(pairs), len(markers)))
    for mean, (batch, model) in zip(means, pairs):
        slopes = model.fit.slopes(batch.imputer, batch.training, model.distribution)
        mean[rows[id(batch)]] = np.where(batch.imputer.flip, -slopes, slopes)
    common, own = _shared_errors(means, fitted.batches[0], rows[id(fitted.batches[0])])
    ready = ((batch, model) for batch in fitted.batches for model in batch.ready())
    factors = spread(lambda n: _noise((*seed, 1, n), DRAWS, len(markers)), range(common.shape[1]))
    for index, (batch, model) in enumerate(ready):
        noise = partial(_trait_noise, (*seed, 0, index), len(markers), own[index], list(zip(common[index], factors)))
        yield model.trait, means[index], _errors(batch, model, rows[id(batch)], noise, len(markers))


def _noise(seed: tuple[int, ...], draws: int, markers: int) -> np.ndarray:
    """With variance 1. It is uniform, which is far quicker to draw than normal, and sums over markers to the same."""
    noise = np.random.default_rng(seed).random((draws, markers), np.float32)
    noise -= 0.5
    noise *= 12**0.5
    return noise


def _trait_noise(
    seed: tuple[int, ...], markers: int, own: float, common: list[tuple[float, np.ndarray]], draws: slice
) -> np.ndarray:
    """Those draws x markers: a weighted sum of its `own` noise and of that which traits have in `common`."""
    noise = _noise((*seed, draws.start), draws.stop - draws.start, markers)
    noise *= np.float32(own)
    for weight, factor in common:
        noise += np.float32(weight) * factor[draws]
    return noise


def _errors(
    batch: Batch, model: TraitModel, at: np.ndarray, noise: Callable[[slice], np.ndarray], markers: int
) -> np.ndarray:
    """DRAWS x `markers`, of which the batch's are `at`. They are made a few draws at a time, to stay in the cache."""
    fit, training, errors = model.fit, batch.training, np.zeros((DRAWS, markers), np.float32)
    assert isinstance(fit, GenomicFit)
    sign, unit = np.where(batch.imputer.flip, -1, 1).astype(np.float32), np.float32(fit.unit(model.distribution))
    unknown = _left_unknown(fit.term, training, sign) if fit.term and training else None
    sampled = fit.additive_effects(training, None)[1:] * sign
    place = slice(None) if np.array_equal(at, np.arange(markers)) else at
    centre = sampled.mean(axis=0) if len(sampled) else 0

    def fill(draws: slice) -> None:
        drawn = unknown(noise(draws)[:, place]) if unknown else 0
        if len(sampled):
            drawn += sampled[np.arange(DRAWS)[draws] % len(sampled)] - centre
        errors[draws, place] = drawn * unit

    spread(fill, slices(DRAWS, _DRAWS_AT_ONCE))
    return errors


def _shared_errors(means: np.ndarray, batch: Batch, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights of a few common noises (traits x factors) and of each trait's own, which give that correlation."""
    if len(means) == 1 or not (training := batch.training):
        return np.zeros((len(means), 0)), np.ones(len(means))
    signed = np.where(batch.imputer.flip, -1, 1) * means[:, rows]
    values = np.sum([signed[:, block] @ training.centred(block) for block in training.blocks()], axis=0)
    values /= np.linalg.norm(values, axis=1, keepdims=True) + 1e-300
    sizes, vectors = np.linalg.eigh(values @ values.T)
    common = (vectors * np.sqrt((sizes - sizes[:-3].mean() if len(sizes) > 3 else sizes).clip(0)))[:, -3:]
    return common, np.sqrt((1 - (common**2).sum(axis=1)).clip(0))


def _left_unknown(term: KinshipTerm, training: Dosages, sign: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """What turns noise (draws x markers) into errors of the effects in a kinship term's additive part, with this sign.

    Their covariance is s (I - F'F), where F holds the markers along the term's directions, each scaled by what it
    taught. If markers are the more, a square root of that is I - F' inv(I + L) F, with L L' = I - F F'.
    """
    assert term.directions and term.learned is not None
    kernel, directions, blocks = term.kernel, term.directions, training.blocks(term.coefficients.shape[1])
    scale = np.ones(len(sign), np.float32) if kernel.marker_scale is None else kernel.marker_scale
    taught = np.vstack(spread(lambda block: directions.project(kernel.by_marker(training, block)), blocks))
    taught *= np.sqrt(term.learned.clip(0) / kernel.additive_slope / term.variance).astype(np.float32)
    taught *= (sign / scale)[:, None]
    by_marker = len(taught) <= taught.shape[1]
    lower, taught = _factor_of_rest(taught if by_marker else taught.T)
    size = np.float32(np.sqrt(kernel.additive_slope * term.variance)) * scale
    if by_marker:
        root = np.triu(lower)
        return lambda noise: size * (noise @ root)
    lower.flat[:: len(lower) + 1] += 1
    return lambda noise: size * (noise - solve_triangular(lower, noise @ taught.T) @ taught)


def _factor_of_rest(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The Cholesky factor of the identity less the `rows`' products, and the rows that it is of.

    Among very unlike lines, a radial kernel can be a little less than its additive part. Then more than all seems to
    be taught along some directions, which are nearly always leading ones, and the rows are shrunk along those.
    """
    inner = sum_of_products([rows.T], len(rows))
    with suppress(TraitError):
        return _factor_of_identity_less(inner.copy()), rows
    for every in (8, 3):
        with suppress(TraitError):
            return _shrunk(rows, inner, Eigenbasis.leading(inner, min(len(rows), every)))
    return _shrunk(rows, inner, Eigenbasis.of(inner.copy()))


def _shrunk(rows: np.ndarray, inner: np.ndarray, basis: Eigenbasis) -> tuple[np.ndarray, np.ndarray]:
    """The same, by the least shrinking within the span of the basis's vectors, which need not be exact.

    What is untaught there, given all other directions, is a Schur complement. It is read off a matrix that is lifted
    along the vectors until it has a factor.
    """
    vectors, lift = basis.vectors, float(basis.values[-1])
    lifted = product(-lift * vectors.T, vectors)
    lifted += inner
    whitened = solve_triangular(_factor_of_identity_less(lifted), vectors)
    inverses, turn = symmetric_eigen(whitened @ whitened.T)
    short = _LEAST_UNTAUGHT + lift - 1 / inverses
    along = turn[short > 0] @ vectors
    excess = along.T * (1 - (1 + short[short > 0]) ** -0.5).astype(np.float32)
    inner = inner - excess @ (along @ inner)
    inner -= inner @ along.T @ excess.T
    return _factor_of_identity_less(inner), rows - excess @ (along @ rows)


def _factor_of_identity_less(matrix: np.ndarray) -> np.ndarray:
    """Overwrites `matrix`."""
    matrix *= -1
    matrix.flat[:: len(matrix) + 1] += 1
    return cholesky(matrix)
