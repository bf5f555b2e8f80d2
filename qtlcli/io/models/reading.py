"""From the entries of a file to a fitted model. Kernels check no bounds, so shapes and indices are checked here."""

from collections.abc import Hashable, Mapping
from dataclasses import replace

import numpy as np

from qtlcli.data.genetic_map import GeneticMap
from qtlcli.data.genotypes import FULL
from qtlcli.io.models import schema
from qtlcli.markers.components import Components
from qtlcli.markers.imputation import Imputer
from qtlcli.markers.kinship import Kernel
from qtlcli.markers.line_kernel import LineKernel
from qtlcli.markers.marker_kernel import MarkerKernel
from qtlcli.markers.phase import LinkedPairs
from qtlcli.mixed.directions import Loadings
from qtlcli.prediction.genomic.fit import GenomicFit, TestedLines
from qtlcli.prediction.genomic.interactions import Interactions
from qtlcli.prediction.genomic.predictive import Predictive
from qtlcli.prediction.genomic.term import KinshipTerm
from qtlcli.prediction.genomic.transformation import Transformation
from qtlcli.prediction.model import Batch, FittedModel, TraitModel
from qtlcli.prediction.novelty import GenotypeFrequencies
from qtlcli.prediction.prediction import TraitCovariance
from qtlcli.prediction.ranks import Distribution
from qtlcli.prediction.stand_ins import StandIn
from qtlcli.prediction.study.linear import LEARNERS, LinearFit
from qtlcli.prediction.training_calls import TrainingCalls


class Reader:
    """Raises ValueError or KeyError where the entries and the arrays do not fit together."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._arrays = arrays
        # Traits that have the same of these objects share the work on new lines.
        self._kernels, self._loadings = dict[Hashable, Kernel](), dict[schema.Array, Loadings]()

    def model(self, index: schema.Index) -> FittedModel:
        batches = [self._batch(batch) for batch in index.batches]
        _require(set(index.traits) == {model.trait for batch in batches for model in batch.models})
        about = index.model, index.coding, index.beta, index.max_width, index.adjusted_for
        pairs = index.linked.first, index.linked.second, index.linked.correlation, index.linked.discordance
        _require(len({len(side) for side in pairs}) == 1)
        return FittedModel(*about, index.traits, batches, LinkedPairs(*pairs), index.scores)

    def _get(self, name: schema.Array, kind: type, *shape: int | None) -> np.ndarray:
        array = self._arrays[name]
        _require(array.dtype == kind and all(n in (None, size) for n, size in zip(shape, array.shape, strict=True)))
        return array

    def _batch(self, entry: schema.Batch) -> Batch:
        get, markers, count, traits = self._get, entry.markers, len(entry.markers.names), len(entry.traits)
        _require(np.shape(markers.alleles) == (count, 2) and len(markers.chromosome) == count)
        places = np.array(markers.chromosome), get(markers.position, float, count)
        imputer = self._imputer(entry.imputation, count)
        kept = self._kept(entry.lines, count) if entry.lines else None
        lines, seen, joint = len(kept.lines) if kept else 0, entry.frequencies, entry.covariance
        _require(
            len(entry.stand_ins or markers.names) == count
            and len((entry.lines and entry.lines.ids) or range(lines)) == lines
        )
        return Batch(
            map=GeneticMap(markers.names, *places, markers.unit),
            alleles=markers.alleles,
            imputer=imputer,
            heterozygosity=markers.heterozygosity,
            models=[self._trait(trait, count, lines) for trait in entry.traits],
            kept=kept,
            frequencies=GenotypeFrequencies(
                get(seen.frequencies, float, count, FULL // imputer.step + 1), seen.most_surprise
            )
            if seen
            else None,
            ids=entry.lines.ids if entry.lines else None,
            covariance=TraitCovariance(
                get(joint.genetic, float, traits, traits), get(joint.residual, float, traits, traits)
            )
            if joint
            else None,
            stand_ins=[[StandIn(own.marker, own.alleles, own.r2) for own in some] for some in entry.stand_ins]
            if entry.stand_ins
            else None,
        )

    def _imputer(self, entry: schema.Imputation, count: int) -> Imputer:
        get = self._get
        neighbours = get(entry.neighbours, np.int64, 2, count)
        _require(((neighbours >= -1) & (neighbours < count)).all() and 0 < entry.step <= FULL)
        return Imputer(
            source=np.arange(count),
            flip=get(entry.flipped, bool, count),
            mean=get(entry.mean, float, count),
            classes=get(entry.classes, np.int64, count),
            step=entry.step,
            neighbour=neighbours,
            link=get(entry.correlations, float, 2, count),
            centre=get(entry.centre, float, count),
            spread=get(entry.spread, float, count),
            is_cross=entry.is_cross,
            cross=entry.cross,
            sex_linked=get(entry.sex_linked, bool, count) if entry.sex_linked else None,
        )

    def _trait(self, entry: schema.Trait, count: int, lines: int) -> TraitModel:
        distribution = Distribution(self._get(entry.values, float, None), entry.ranks, entry.by_class)
        if isinstance(entry.fit, schema.LinearFit):
            return TraitModel(entry.name, distribution, self._linear(entry.fit, count, entry.caution))
        return TraitModel(entry.name, distribution, self._genomic(entry.fit, count, lines, entry.caution))

    def _indices(self, name: schema.Array, count: int) -> np.ndarray:
        indices = self._get(name, np.int64, None)
        _require(((indices >= 0) & (indices < count)).all())
        return indices

    def _linear(self, entry: schema.LinearFit, count: int, caution: str) -> LinearFit:
        markers, residuals = self._indices(entry.markers, count), self._get(entry.residuals, float, None)
        _require(entry.learner in LEARNERS)
        weights = self._get(entry.weights, float, None, len(markers) + 1)
        return LinearFit(entry.learner, entry.selected, entry.cost, entry.epsilon, markers, weights, residuals, caution)

    def _genomic(self, entry: schema.GenomicFit, count: int, lines: int, caution: str) -> GenomicFit:
        own, term = entry.transformation, self._term(entry.kinship, count, lines) if entry.kinship else None
        _require(bool(term or entry.effects))
        get, draws, tested = self._get, len(term.coefficients) if term else None, entry.tested
        markers = self._indices(entry.markers, count) if entry.markers else None
        width = count if markers is None else len(markers)
        scale = Transformation(own.mean, own.sd, own.curvature, own.log_mean, own.log_sd)
        thresholds = get(entry.thresholds, float, None) if entry.thresholds else None
        return GenomicFit(
            Predictive(scale, get(entry.errors, float, None), thresholds),
            term,
            get(entry.effects, np.float32, draws, width) if entry.effects else None,
            unexplained=entry.unexplained,
            unmarked=entry.unmarked,
            marker_variance=entry.marker_variance,
            caution=caution,
            markers=markers,
            pairs=get(entry.pairs, float, None, None) if entry.pairs else None,
            tested=TestedLines(
                get(tested.measured, bool, lines),
                *(get(name, float, lines) for name in (tested.mean, tested.variance, tested.genetic_error)),
            )
            if tested
            else None,
            interactions=self._interactions(entry.interactions, count) if entry.interactions else None,
        )

    def _interactions(self, entry: schema.Interactions, count: int) -> Interactions:
        get, codes = self._get, self._get(entry.codes, np.int8, None, None)
        lines, size = codes.shape
        components = Components(get(entry.axes, np.float32, size, count), codes, get(entry.steps, np.float32, size))
        weights = get(entry.coefficients, np.float32, lines), get(entry.slopes, np.float32, size)
        return Interactions(components, *weights, entry.gain)

    def _term(self, entry: schema.KinshipTerm, count: int, lines: int) -> KinshipTerm:
        get, own = self._get, entry.kernel
        scale = get(entry.marker_scale, np.float32, count) if entry.marker_scale else None
        features = lines if isinstance(own, schema.LineKernel) else count
        kernel: Kernel
        if isinstance(own, schema.LineKernel):
            weights = get(entry.weights, float, lines) if entry.weights else None
            centring = get(own.norms, float, lines), get(own.means, float, lines), own.scale
            kernel = LineKernel(own.kind, *centring, weights, scale)
        else:  # with its directions, a batch may keep only a sample of the lines
            weights = get(entry.weights, float, None if entry.directions else lines) if entry.weights else None
            kernel = MarkerKernel(own.mean_norm, get(own.centre, np.float32, count), weights, scale)
        kernel = self._kernels.setdefault((own, entry.weights, entry.marker_scale), kernel)
        term = KinshipTerm(kernel, entry.variance, get(entry.coefficients, np.float32, None, features), entry.ratio)
        if entry.directions and entry.learned:
            matrix = get(entry.directions, np.float32, None, features)
            directions = self._loadings.setdefault(entry.directions, Loadings(matrix))
            term = replace(term, directions=directions, learned=get(entry.learned, float, len(matrix)))
        _require(bool(term.directions or (lines and term.ratio)))
        return replace(term, confirmed=entry.confirmed)

    def _kept(self, entry: schema.TrainingLines, count: int) -> TrainingCalls:
        table = self._get(entry.calls, np.uint8, None, None)
        markers, lines = map(self._indices, (entry.markers, entry.lines), table.shape)
        _require(len(markers) == count)
        gram = self._get(entry.gram, np.float32, len(lines), len(lines)) if entry.gram else None
        return TrainingCalls(table, markers, lines, gram)


def _require(holds: bool | np.bool_) -> None:
    if not holds:
        raise ValueError
