"""The migration from format 1, in which qtlcli 0.1.0 wrote the fields of its own classes."""

from typing import Any

import numpy as np

from qtlcli.data.genotypes import heterozygosity
from qtlcli.io.models import schema
from qtlcli.io.models.writing import linked_entry
from qtlcli.markers.phase import LinkedPairs

Old = dict[str, Any]


def migrate(index: Old, arrays: dict[str, np.ndarray]) -> schema.Index:
    """The same model in format 2. The `arrays` gain the few that it needs."""
    old = index["content"]
    same = {name: old[name] for name in ("model", "coding", "beta", "max_width", "adjusted_for", "traits", "scores")}
    batches = [_batch(batch, arrays) for batch in old["batches"]]
    names, calls = old["batches"][0]["markers"], arrays[old["batches"][0]["calls"]["$array"]]
    linked = linked_entry(LinkedPairs.of(names, calls, np.arange(len(names))))
    return schema.Index(format=2, qtlcli=index["qtlcli"], batches=batches, linked=linked, **same)


def _batch(old: Old, arrays: dict[str, np.ndarray]) -> schema.Batch:
    panel, calls = old["panel"], old["calls"]["$array"]
    markers = schema.Markers(
        names=old["markers"],
        alleles=old["alleles"],
        chromosome=old["chromosome"],
        unit="cM" if (arrays[panel["neighbour"]["$array"]] >= 0).any() else "",  # only such a map gave neighbours
        heterozygosity=heterozygosity(arrays[calls]),
        **_arrays(old, "position"),
    )
    imputation = schema.Imputation(
        step=panel["step"],
        is_cross=panel["is_cross"],
        **_arrays(panel, "mean", "classes", "centre", "spread", flipped="flip", neighbours="neighbour"),
        **_arrays(panel, correlations="link"),
    )
    traits = [
        schema.Trait(
            name=model["trait"],
            ranks=model["distribution"]["k"],
            fit=_linear(model["fit"]) if model["fit"]["$record"] == "LinearFit" else _genomic(model["fit"], arrays),
            caution=model["fit"]["caution"],
            **_arrays(model["distribution"], "values"),
        )
        for model in old["models"]
    ]
    rows, columns = (_add(arrays, np.arange(count)) for count in arrays[calls].shape)
    lines = schema.TrainingLines(calls=calls, markers=rows, lines=columns)
    return schema.Batch(markers=markers, imputation=imputation, traits=traits, lines=lines)


def _linear(old: Old) -> schema.LinearFit:
    same = {name: old[name] for name in ("learner", "selected", "cost", "epsilon")}
    return schema.LinearFit(**same, **_arrays(old, "markers", "weights", "residuals"))


def _genomic(old: Old, arrays: dict[str, np.ndarray]) -> schema.GenomicFit:
    scale, spectrum = old["scale"], old["spectrum"]
    transformation = schema.Transformation(
        mean=scale["mean"],
        sd=scale["spread"],
        curvature=scale["bend"],
        log_mean=scale["bent_mean"],
        log_sd=scale["bent_spread"],
    )
    kernel = schema.LineKernel(
        kind="radial" if spectrum["radial"] else "additive",
        scale=spectrum["scale"],
        **_arrays(spectrum, "norms", "means"),
    )
    by_line = arrays[old["duals"]["$array"]] @ arrays[spectrum["vectors"]["$array"]]
    kinship = schema.KinshipTerm(
        kernel=kernel,
        variance=old["genetic"],
        coefficients=_add(arrays, by_line.astype(np.float32)),
        **_arrays(spectrum, directions="vectors"),
        **_arrays(old, "learned"),
    )
    named = _arrays(old, "effects", errors="shape")
    # The trait has variance 1 on the model's scale, so the marker effects have what the other terms leave.
    left = max(1 - old["noise"] - old["genetic"], 0) if named["effects"] else 0
    variances = {"unexplained": old["noise"], "unmarked": 0, "marker_variance": left}
    return schema.GenomicFit(transformation=transformation, kinship=kinship, **variances, **named)


def _add(arrays: dict[str, np.ndarray], array: np.ndarray) -> schema.Array:
    arrays[name := f"migrated {len(arrays)}"] = array
    return name


def _arrays(old: Old, *same: str, **renamed: str) -> dict[str, Any]:
    return {new: old[name] and old[name]["$array"] for new, name in (dict(zip(same, same)) | renamed).items()}
