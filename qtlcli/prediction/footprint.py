"""About how much memory the work on one training set takes, in bytes."""

from collections.abc import Sequence

import numpy as np

from qtlcli.markers.components import MOST_COMPONENTS
from qtlcli.markers.kinship import decomposition
from qtlcli.markers.line_kernel import Kind
from qtlcli.mixed.packed import LANDMARKS
from qtlcli.prediction.models import JOINT, ON_ALL_MARKERS, PANEL, SAMPLED
from qtlcli.prediction.trainer import MOST_CLASSES, Trainers


def task_bytes(trainers: Trainers, models: Sequence[str], traits: int, *, in_folds: bool = False) -> float:
    """For these models, of so many traits. Folds also hold the inner products that they share."""
    markers, lines = trainers.cohort.population.genotypes.calls.shape
    cells, sampled = float(lines * markers), [name for name in models if name in SAMPLED]
    kinds: list[Kind] = ["additive"] if trainers.options.pcs or "gblup" in models else []
    kinds += ["radial"] * bool(sampled)
    needed = 2e7 + min(12 * cells, 6e7) + cells * (1 if set(models) <= {*ON_ALL_MARKERS, PANEL} else 11 / 8)
    has_classes = any(len(np.unique(own)) <= MOST_CLASSES + 1 for own in trainers.cohort.values.traits.values())
    exact = JOINT in models or has_classes
    whole = trainers.options.radial_lines if JOINT in models else 0
    ways = [decomposition(kind, lines, markers, whole, exact) for kind in kinds]
    if by_markers := ways.count("markers"):
        needed += (4 * by_markers + 20 * (PANEL in models)) * cells + 24.0 * markers**2
        if sampled and ways[-1] == "markers" and lines <= trainers.options.radial_lines:
            needed += lines * (lines + 4.0 * min(LANDMARKS, lines / 2) + 13 * min(MOST_COMPONENTS, markers))
    if by_lines := len(ways) - by_markers:
        needed += (8.0 + 4 * (by_lines + exact + in_folds) + 16 * (PANEL in models)) * lines**2
    needed += cells * bool(sampled)
    if set(sampled) - {JOINT}:
        needed += 5000.0 * lines + 1200.0 * markers
    if JOINT in models:
        needed += traits * (1500.0 * lines + 900.0 * markers)
    return needed + (min(8 * cells, 2.2e9) if PANEL in models else 0)
