"""A fitted batch's predictions of new lines, as tables."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd

from qtlcli.markers.dosages import Dosages
from qtlcli.markers.relationships import NewLines
from qtlcli.memory import affordable_jobs
from qtlcli.prediction.genomic.fit import GenomicFit
from qtlcli.prediction.model import Batch, FittedModel, TraitModel
from qtlcli.prediction.novelty import Neighbours, missing_share, same_genotypes
from qtlcli.runs import slices
from qtlcli.threads import on_pool, spread

ANOTHER_LINE = "not the training line of this id"
_LINES_AT_ONCE, _BYTES_AT_ONCE = 1000, 1e9
_MOST_IN_DOUBLE = 3000  # features. With more, single precision halves the time


class Predictor:
    """For lines whose file has the batch's markers that are `present`. Intervals hold the share `level`."""

    def __init__(self, fitted: FittedModel, batch: Batch, present: np.ndarray, level: float) -> None:
        self._fitted, self._batch, self._present, self._level = fitted, batch, present, level
        self._training = training = batch.training
        self._neighbours = Neighbours.of(training, present) if training and len(present) else None
        self._row_of = {name: row for row, name in enumerate(batch.ids or [])}

    def tables(self, calls: np.ndarray, ids: list[str], jobs: int) -> dict[str, pd.DataFrame]:
        """One for each trait. `calls` are the batch's markers x lines."""
        size = self._batch.features
        of_model, of_thread = size * (4.0 * size + 16 * _LINES_AT_ONCE), size * (8.0 * size + 32 * _LINES_AT_ONCE)
        ready, at_once = self._batch.ready(), max(int(_BYTES_AT_ONCE // of_model), 1)
        tables: dict[str, pd.DataFrame] = {}
        threads = affordable_jobs(jobs, of_model + of_thread, "Predict on a larger machine.")
        while some := on_pool(threads, partial(self._of_next, islice(ready, at_once), calls, ids)):
            tables |= some
        return tables

    def _of_next(self, ready: Iterator[TraitModel], calls: np.ndarray, ids: list[str]) -> dict[str, pd.DataFrame]:
        if not (models := list(ready)):
            return {}
        parts = spread(partial(self._of_lines, models, calls, ids), slices(len(ids), _LINES_AT_ONCE))
        return {model.trait: pd.concat(own) for model, own in zip(models, zip(*parts))}

    def _of_lines(self, models: list[TraitModel], calls: np.ndarray, ids: list[str], own: slice) -> list[pd.DataFrame]:
        new, flags = self._new_lines(np.ascontiguousarray(calls[:, own]), ids[own])
        return [pd.DataFrame({"id": ids[own], "trait": m.trait} | self._columns(m, new, flags)) for m in models]

    def _new_lines(self, calls: np.ndarray, ids: list[str]) -> tuple[NewLines, np.ndarray]:
        """And their flags."""
        dosages, training, flags = Dosages(self._batch.imputer, calls), self._training, np.full(len(ids), "")
        tested = None
        if training and self._row_of:
            tested = np.array([self._row_of.get(name, -1) for name in ids])
            is_another = (tested >= 0) & ~same_genotypes(training, dosages, tested, self._present)
            tested[is_another], flags = -1, np.where(is_another, ANOTHER_LINE, "")
        if known := self._neighbours or self._batch.frequencies:
            flags = np.where(known.unusual(dosages), "unlike training", flags)
        precision = np.float64 if self._batch.features <= _MOST_IN_DOUBLE else np.float32
        return NewLines(dosages, training, precision=precision, tested=tested, may_be_training=True), flags

    def _columns(self, model: TraitModel, new: NewLines, flags: np.ndarray) -> dict[str, np.ndarray]:
        fit, distribution, fitted = model.fit, model.distribution, self._fitted
        columns = fit.predict(new, distribution, self._level).columns(distribution, fitted.beta, fitted.max_width)
        sparse = missing_share(new.dosages.calls, self._batch.needed(model)) > 0.3
        columns["flag"] = np.where(sparse, "many missing calls", flags)
        unknown = np.full((2, len(flags)), np.nan)
        uncertainty = fit.genetic_uncertainty(new, distribution) if isinstance(fit, GenomicFit) else unknown
        return columns | dict(zip(("genetic_sd", "reliability"), uncertainty))
