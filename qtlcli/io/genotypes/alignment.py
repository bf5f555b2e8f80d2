"""A new genotype file's calls, put in a model's marker order and counting the model's alleles."""

from dataclasses import dataclass

import numpy as np

from qtlcli.data.genotypes import FULL, MISSING, UNNAMED, Genotypes
from qtlcli.errors import InputError
from qtlcli.io.genotypes.codings import coding_of
from qtlcli.io.genotypes.decode import Expected
from qtlcli.prediction.model import Batch, FittedModel


def expectation(model: FittedModel) -> Expected:
    alleles = {m: (pair[0], pair[1]) for batch in model.batches for m, pair in zip(batch.map.markers, batch.alleles)}
    heterozygous = np.mean([batch.heterozygosity for batch in model.batches])
    return Expected(model.coding, alleles, bool(heterozygous > 0.1))


@dataclass(frozen=True)
class Aligned:
    calls: np.ndarray  # the model's markers x the file's lines
    absent: np.ndarray  # by marker
    foreign: np.ndarray  # present, but with alleles that the model does not know
    swapped: np.ndarray


def align(path: str, new: Genotypes, batch: Batch, coding: str) -> Aligned:
    row_of = {marker: row for row, marker in enumerate(new.markers)}
    rows = np.array([row_of.get(marker, -1) for marker in batch.map.markers])
    ours, theirs = np.array(batch.alleles, dtype=object), new.alleles[rows]
    absent, (is_unnamed, was_unnamed) = rows < 0, (pairs[0, 0].startswith(UNNAMED) for pairs in (theirs, ours))
    if is_unnamed != was_unnamed:
        raise InputError(
            f"{path} is coded as {new.coding}, and the model was fitted on {coding}. Plain numbers do not say which "
            "allele they count, so the two cannot be matched. Export the new lines as the training lines were."
        )
    straight, crossed = (_agreement(ours, pair) for pair in (theirs, theirs[:, ::-1]))
    swapped = ~absent & (crossed > straight) & (not is_unnamed)
    foreign = ~absent & (np.maximum(straight, crossed) < 0) & (not is_unnamed)
    calls = new.calls[rows]
    calls[swapped] = np.where(calls[swapped] == MISSING, MISSING, FULL - calls[swapped])
    calls[absent | foreign] = MISSING
    return Aligned(calls, absent, foreign, swapped)


def _agreement(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """How many alleles match in place; negative if any contradict. An allele that was never seen fits anything."""
    named = (ours != "") & (theirs != "")
    misplaced = (theirs != "") & (theirs == ours[:, ::-1]) & (theirs != ours)
    return np.where(((named & (ours != theirs)) | misplaced).any(axis=1), -1, named.sum(axis=1))


def names_its_alleles(genotypes: Genotypes) -> bool:
    """Whether the calls say which allele is which. Numbers and parents' letters are only a convention."""
    is_parental = getattr(coding_of(genotypes.coding), "parental", False) or genotypes.coding == "X/Y"
    return not (is_parental or genotypes.alleles[0, 0].startswith(UNNAMED))
