"""Covariates that are fixed for a line, as columns of a design."""

import numpy as np

from qtlcli.data.notes import NOTES
from qtlcli.data.plots import present
from qtlcli.errors import InputError, counted, listing
from qtlcli.mixed.fixed import indicators


def covariate_design(
    factors: dict[str, np.ndarray], values: dict[str, np.ndarray], ids: list[str]
) -> tuple[np.ndarray, list[str]]:
    """The covariates' columns, less those that add nothing. Lines that lack a covariate lose their values."""
    complete = np.logical_and.reduce([np.ones(len(ids), bool), *map(present, factors.values())])
    if not complete.any():
        raise InputError(f"No line has a value for all of the covariates {listing(factors)}. Drop some.")
    if not complete.all():
        lacking = [name for name, whole in zip(ids, complete) if not whole]
        NOTES.info(
            "Left out of every trait, with a covariate missing: %s (%s).",
            counted(len(lacking), "line"),
            listing(lacking),
        )
    for trait in values.values():
        trait[~complete] = np.nan
    design, kept = np.ones((int(complete.sum()), 1)), []
    for name, factor in factors.items():
        block = factor[complete, None] if factor.dtype == float else indicators(factor[complete])
        centred = (block - block.mean(axis=0)) / (block.std() or 1)
        scaled = design / np.abs(design).max(axis=0)
        left = centred - scaled @ np.linalg.lstsq(scaled, centred, rcond=None)[0]
        # Shares that are rounded to three decimals sum to 1 only roughly, so the test is loose.
        if not centred.any() or (left**2).sum() < 1e-3 * (centred**2).sum():
            NOTES.warning("Dropped the covariate %r: it is constant, or follows from the covariates before it.", name)
            continue
        if design.shape[1] + block.shape[1] > len(design) / 2:
            raise InputError(f"With {name!r} there are too many covariates or levels for {len(design)} lines. Drop it.")
        design = np.column_stack([design, block])
        kept.append(name)
        NOTES.info("Covariate %r: %s.", name, "numeric" if factor.dtype == float else counted(block.shape[1], "level"))
    result = np.zeros((len(ids), design.shape[1] - 1))
    result[complete] = design[:, 1:]
    return result, kept
