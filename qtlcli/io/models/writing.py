"""From a fitted model to the entries of its file."""

import hashlib

import numpy as np

from qtlcli import __version__
from qtlcli.io.models import schema
from qtlcli.markers.kinship import Kernel
from qtlcli.markers.marker_kernel import MarkerKernel
from qtlcli.markers.phase import LinkedPairs
from qtlcli.mixed.directions import Whitening
from qtlcli.prediction.genomic.fit import GenomicFit
from qtlcli.prediction.genomic.interactions import Interactions
from qtlcli.prediction.genomic.term import KinshipTerm
from qtlcli.prediction.model import Batch, FittedModel, TraitModel
from qtlcli.prediction.study.linear import LinearFit
from qtlcli.prediction.training_calls import TrainingCalls


def linked_entry(pairs: LinkedPairs) -> schema.LinkedPairs:
    return schema.LinkedPairs(
        first=pairs.first, second=pairs.second, correlation=pairs.correlation, discordance=pairs.discordance
    )


class Writer:
    """Collects the `arrays` that the entries name."""

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self._names: dict[int, schema.Array] = {}  # by id, of the arrays kept there, so that none is hashed twice

    def index(self, model: FittedModel) -> schema.Index:
        return schema.Index(
            format=schema.FORMAT,
            qtlcli=__version__,
            model=model.name,
            coding=model.coding,
            beta=model.beta,
            max_width=model.max_width,
            adjusted_for=model.adjusted_for,
            traits=model.traits,
            scores=model.scores,
            batches=[self._batch(batch) for batch in model.batches],
            linked=linked_entry(model.linked),
        )

    def _put(self, array: np.ndarray) -> schema.Array:
        if id(array) in self._names:
            return self._names[id(array)]
        array = np.ascontiguousarray(array)
        digest = hashlib.sha256(f"{array.dtype}{array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
        name = digest.hexdigest()[:20]
        self._names[id(self.arrays.setdefault(name, array))] = name
        return name

    def _put_any(self, array: np.ndarray | None) -> schema.Array | None:
        return None if array is None else self._put(array)

    def _batch(self, batch: Batch) -> schema.Batch:
        put, imputer, seen, joint = self._put, batch.imputer, batch.frequencies, batch.covariance
        markers = schema.Markers(
            names=batch.map.markers,
            alleles=batch.alleles,
            chromosome=batch.map.chromosome.tolist(),
            position=put(batch.map.position),
            unit=batch.map.unit,
            heterozygosity=batch.heterozygosity,
        )
        imputation = schema.Imputation(
            flipped=put(imputer.flip),
            mean=put(imputer.mean),
            classes=put(imputer.classes),
            step=imputer.step,
            neighbours=put(imputer.neighbour),
            correlations=put(imputer.link),
            centre=put(imputer.centre),
            spread=put(imputer.spread),
            is_cross=imputer.is_cross,
            cross=imputer.cross,
            sex_linked=self._put_any(imputer.sex_linked),
        )
        return schema.Batch(
            markers=markers,
            imputation=imputation,
            traits=[self._trait(model) for model in batch.models],
            lines=self._lines(batch.kept, batch.ids) if batch.kept else None,
            frequencies=schema.GenotypeFrequencies(frequencies=put(seen.frequencies), most_surprise=seen.most_surprise)
            if seen
            else None,
            covariance=schema.TraitCovariance(genetic=put(joint.genetic), residual=put(joint.residual))
            if joint
            else None,
            stand_ins=[
                [schema.StandIn(marker=own.marker, alleles=own.alleles, r2=own.r2) for own in some]
                for some in batch.stand_ins
            ]
            if batch.stand_ins
            else None,
        )

    def _trait(self, model: TraitModel) -> schema.Trait:
        fit = model.fit
        assert isinstance(fit, LinearFit | GenomicFit)
        return schema.Trait(
            name=model.trait,
            values=self._put(model.distribution.values),
            ranks=model.distribution.k,
            fit=self._linear(fit) if isinstance(fit, LinearFit) else self._genomic(fit),
            caution=fit.caution,
            by_class=model.distribution.by_class,
        )

    def _linear(self, fit: LinearFit) -> schema.LinearFit:
        return schema.LinearFit(
            learner=fit.learner,
            selected=fit.selected,
            cost=fit.cost,
            epsilon=fit.epsilon,
            markers=self._put(fit.markers),
            weights=self._put(fit.weights),
            residuals=self._put(fit.residuals),
        )

    def _genomic(self, fit: GenomicFit) -> schema.GenomicFit:
        own, put, tested = fit.predictive.scale, self._put, fit.tested
        return schema.GenomicFit(
            transformation=schema.Transformation(
                mean=own.mean, sd=own.sd, curvature=own.curvature, log_mean=own.log_mean, log_sd=own.log_sd
            ),
            kinship=self._term(fit.term) if fit.term else None,
            effects=self._put_any(fit.effects),
            unexplained=float(fit.unexplained),
            errors=put(fit.predictive.shape),
            unmarked=float(fit.unmarked),
            marker_variance=float(fit.marker_variance),
            thresholds=self._put_any(fit.predictive.thresholds),
            markers=self._put_any(fit.markers),
            pairs=self._put_any(fit.pairs),
            tested=schema.TestedLines(
                measured=put(tested.measured),
                mean=put(tested.mean),
                variance=put(tested.variance),
                genetic_error=put(tested.genetic_error),
            )
            if tested
            else None,
            interactions=self._interactions(fit.interactions) if fit.interactions else None,
        )

    def _interactions(self, own: Interactions) -> schema.Interactions:
        put, components = self._put, own.components
        return schema.Interactions(
            axes=put(components.axes),
            codes=put(components.codes),
            steps=put(components.steps),
            coefficients=put(own.coefficients),
            slopes=put(own.slopes),
            gain=own.gain,
        )

    def _lines(self, kept: TrainingCalls, ids: list[str] | None) -> schema.TrainingLines:
        calls, markers, lines = map(self._put, (kept.table, kept.markers, kept.lines))
        return schema.TrainingLines(calls=calls, markers=markers, lines=lines, gram=self._put_any(kept.gram), ids=ids)

    def _term(self, term: KinshipTerm) -> schema.KinshipTerm:
        kernel, directions = term.kernel, term.directions
        assert not isinstance(directions, Whitening)
        return schema.KinshipTerm(
            kernel=self._kernel(kernel),
            variance=term.variance,
            coefficients=self._put(term.coefficients),
            ratio=term.ratio,
            directions=self._put(directions.matrix) if directions else None,
            learned=self._put_any(term.learned),
            weights=self._put_any(kernel.weights),
            marker_scale=self._put_any(kernel.marker_scale),
            confirmed=term.confirmed,
        )

    def _kernel(self, kernel: Kernel) -> schema.LineKernel | schema.MarkerKernel:
        if isinstance(kernel, MarkerKernel):
            return schema.MarkerKernel(mean_norm=kernel.mean_norm, centre=self._put(kernel.centre))
        norms, means = self._put(kernel.norms), self._put(kernel.means)
        return schema.LineKernel(kind=kernel.kind, norms=norms, means=means, scale=kernel.scale)
