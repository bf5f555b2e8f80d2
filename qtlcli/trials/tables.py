"""The tables of `trial`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from qtlcli.data.plots import Plots
from qtlcli.trials.analysis import TraitTrial, TrialFit
from qtlcli.trials.environments import ALL, cell_values, environment_names, own_models
from qtlcli.trials.estimates import LineEstimates
from qtlcli.trials.model import FAMILY, INTERACTION, LINE
from qtlcli.trials.patterns import means
from qtlcli.trials.quality import EnvironmentQuality, environment_quality

TREND = "field trend"


@dataclass(frozen=True)
class TrialTables:
    values: pd.DataFrame
    by_environment: pd.DataFrame
    quality: pd.DataFrame
    variances: pd.DataFrame
    outliers: pd.DataFrame
    field: pd.DataFrame  # trait, environment, row, column, value and trend, of each plot in a field

    @classmethod
    def joined(cls, parts: list[TrialTables]) -> TrialTables:
        """Of several traits."""
        return cls(*(pd.concat(tables, ignore_index=True) for tables in zip(*(vars(part).values() for part in parts))))


def trial_tables(plots: Plots, trait: str, trial: TraitTrial, lines: LineEstimates) -> TrialTables:
    """Of one trait."""
    fit, joint, ids = trial.fit, trial.fit.joint, np.array(plots.line.levels, dtype=object)
    names = environment_names(plots)
    values = {"id": ids[joint.lines], "trait": trait, "value": lines.value, "se": lines.se, "blup": lines.blup}
    values |= {"reliability": lines.reliability, "plots": np.bincount(joint.line)}
    values |= {"environments": np.bincount(joint.cell_line)}
    values |= {} if lines.family_blup is None else {"family_blup": lines.family_blup}
    own = own_models(fit)
    (in_cells, error), quality = cell_values(joint, own, lines), environment_quality(fit, own, lines)
    of_plots = quality.residual[joint.cell_environment] / np.bincount(joint.cell)
    error = np.where(quality.is_borrowed[joint.cell_environment], of_plots, error)
    cells = {"id": ids[joint.lines[joint.cell_line]], "trait": trait}
    cells |= {"environment": names[joint.environments[joint.cell_environment]], "value": in_cells}
    has_errors = INTERACTION in joint.terms or not np.isnan(lines.heritability)
    rows, placed = trial.errors, ~np.isnan(fit.trend)
    outliers = {
        "file": np.array(plots.origin.files, dtype=object)[plots.origin.file[rows]],
        "line": plots.origin.line[rows],
        "id": ids[plots.line.codes[rows]],
        "trait": trait,
        "environment": names[plots.design.environment.codes[rows]],
        "value": plots.traits[trait][rows],
        "expected": trial.expected,
        "action": "kept" if trial.errors_are_kept else "set aside",
    }
    field = {"trait": trait, "environment": names[fit.plots.environment[placed]]}
    field |= dict(zip(("row", "column"), fit.plots.position[placed].T))
    return TrialTables(
        values=pd.DataFrame(values),
        by_environment=pd.DataFrame(cells | {"se": np.sqrt(error) if has_errors else np.nan}),
        quality=_quality(fit, quality, lines, names).assign(trait=trait),
        variances=_variances(fit, quality, lines, names).assign(trait=trait)[
            ["trait", "environment", "term", "variance"]
        ],
        outliers=pd.DataFrame(outliers).sort_values(["file", "line"]),
        field=pd.DataFrame(field | {"value": fit.plots.y[placed], "trend": fit.trend[placed]}),
    )


def _quality(fit: TrialFit, own: EnvironmentQuality, lines: LineEstimates, names: np.ndarray) -> pd.DataFrame:
    joint = fit.joint
    columns = {
        "trait": "",
        "environment": [ALL, *names[joint.environments]],
        "plots": [len(joint.line), *np.bincount(joint.environment)],
        "lines": [len(joint.lines), *np.bincount(joint.cell_environment)],
        "mean": [fit.plots.y.mean(), *means(fit.plots.y, joint.environment)],
        "heritability": [lines.heritability, *own.heritability],
        "genetic_variance": [lines.genetic_variance, *own.genetic],
        "residual_variance": [joint.residual_variance.mean(), *own.residual],
        "correlation": [np.nan, *own.correlation],
    }
    table = pd.DataFrame(columns)
    return table if len(joint.environments) > 1 or names[joint.environments[0]] != "1" else table[:1]


def _variances(fit: TrialFit, quality: EnvironmentQuality, lines: LineEstimates, names: np.ndarray) -> pd.DataFrame:
    """The joint model's terms, and each environment's. A field's trend counts by its variance over the plots."""
    joint = fit.joint
    rows: list[tuple[str, str, float]] = []
    several = len(joint.environments) > 1
    for term, estimate in joint.fit.terms.items():
        if term not in joint.field and (strata := joint.terms[term].strata) is not None:
            label, sizes = term.removeprefix("design "), np.bincount(strata.of, minlength=strata.count)
            rows.append((ALL, label, float(np.average(estimate.variance, weights=sizes))))
            if several and term != LINE:
                rows += [(names[joint.environments[n]], label, estimate.variance[n]) for n in np.flatnonzero(sizes)]
    if lines.family_blup is not None:
        rows.append((ALL, FAMILY, lines.genetic_variance - float(joint.fit.terms[LINE].variance[0])))
    rows.append((ALL, "residual", float(joint.residual_variance.mean())))
    residual = np.where(quality.is_borrowed, quality.residual, means(joint.residual_variance, joint.environment))
    rows += [(name, "residual", variance) for name, variance in zip(names[joint.environments], residual) if several]
    if fit.fields:
        rows.append((ALL, TREND, float(np.nan_to_num(fit.trend).var())))
        rows += [(names[environment], TREND, model.trend.var()) for environment, model in fit.fields.items() if several]
    table, order = pd.DataFrame(rows, columns=["environment", "term", "variance"]), {n: i for i, n in enumerate(names)}
    return table.sort_values("environment", key=lambda own: own.map(order).fillna(-1), kind="stable")
