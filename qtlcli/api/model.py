"""`fit`, and the commands that take its model. Inputs and options are as for the other commands."""

from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from qtlcli.analyses import choose as _choose
from qtlcli.analyses import describe as _describe
from qtlcli.analyses import fit as _fit
from qtlcli.analyses import predict as _predict
from qtlcli.analyses.job import protected_files
from qtlcli.analyses.result import FileResult, ReportedResult, Result
from qtlcli.api.options import LINE_SECTIONS, Source, job_for
from qtlcli.io.models.file import model_bytes, read_model
from qtlcli.io.results.atomic import check_target, deliver
from qtlcli.prediction.model import FittedModel


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """A fitted model of each trait. A model that was loaded has no notes, warnings or failures."""

    fitted: FittedModel
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)  # why each trait failed that did
    inputs: list[Path] = field(default_factory=list)

    @property
    def traits(self) -> list[str]:
        return self.fitted.traits

    @property
    def scores(self) -> pd.DataFrame:
        """One row a trait, from cross-validation. Empty unless it was fitted with `validate=True`."""
        return pd.DataFrame.from_dict(self.fitted.scores, orient="index").rename_axis("trait").reset_index()

    @property
    def genetic_correlations(self) -> pd.DataFrame:
        """Traits x traits. Empty unless the model is nd-joint."""
        return self.fitted.genetic_correlations()

    def predict(self, genotypes: Source = None, **options: Any) -> pd.DataFrame:
        """One row a trait and line of `genotypes` (lines x markers), as `qtlcli predict` writes."""
        return predict(self, genotypes, **options).predictions

    def describe(self) -> pd.DataFrame:
        """The markers that each trait needs."""
        return self.fitted.marker_table()

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file, whole or not at all."""
        check_target(str(Path(path)), self.inputs)
        deliver(str(Path(path)), model_bytes(self.fitted))

    def __repr__(self) -> str:
        return f"<qtlcli model {self.fitted.name} of {', '.join(self.traits)}>"


def fit(genotypes: Source = None, phenotypes: Source = None, map: Source = None, **options: Any) -> Model:
    """Tune and fit one `model`, by default nd-bayes, for every trait."""
    with job_for(LINE_SECTIONS, options, genotypes=genotypes, phenotypes=phenotypes, map=map) as job:
        return Model(
            _fit.fit(job), job.messages.notes, job.messages.warnings, job.failures, protected_files(job.settings)
        )


def load(path: str | PathLike[str]) -> Model:
    """Open a model file of this or any earlier version."""
    return Model(read_model(Path(path)))


def predict(model: Model | str | PathLike[str], genotypes: Source = None, **options: Any) -> FileResult:
    """Predict new lines as intervals: the table `predictions`."""
    with job_for(("data",), options, genotypes=genotypes) as job:
        return _guarding(model, _predict.predict(job, _fitted(model)))


def choose(model: Model | str | PathLike[str], genotypes: Source = None, **options: Any) -> ReportedResult:
    """Which `lines` to keep and `crosses` to make, by `weights={"yield": 1}`. Also `gains` and `diversity`."""
    with job_for(("choose", "data"), options, genotypes=genotypes) as job:
        return _guarding(model, _choose.choose(job, _fitted(model)))


def describe(model: Model | str | PathLike[str]) -> FileResult:
    """The markers that a model needs, as the table `markers`."""
    with job_for((), {}) as job:
        return _guarding(model, _describe.describe(job, _fitted(model)))


def _fitted(model: Model | str | PathLike[str]) -> FittedModel:
    return (model if isinstance(model, Model) else load(model)).fitted


def _guarding[Guarded: Result](model: Model | str | PathLike[str], result: Guarded) -> Guarded:
    return result if isinstance(model, Model) else replace(result, inputs=[*result.inputs, Path(model).absolute()])
