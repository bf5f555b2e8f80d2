"""A wide panel with no map, on which FCBF keeps hundreds of markers."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import to_bed

from benchmarks.measure import against_release


def write_blocks(folder, lines, markers, *, block=50, loci=20, inbred=True, missing=0.0, switch=0.05, seed=1):
    """Write unlinked blocks of markers and a trait with heritability 0.5, and return the flags that read them.

    Within a block, a gamete changes allele from one marker to the next with the probability `switch`.
    """
    random = np.random.default_rng(seed)
    calls = np.zeros((markers, lines), np.int8)
    for start in range(0, markers, block):
        own = calls[start : start + block]
        changes = random.random((1 if inbred else 2, *own.shape), np.float32) < switch
        changes[:, 0] = random.random((len(changes), lines)) < 0.5
        own[:] = np.logical_xor.accumulate(changes, axis=1).sum(axis=0) * (2 if inbred else 1)
    genetic = random.normal(size=loci) @ calls[random.choice(markers, loci, replace=False)]
    for marker in calls if missing else ():
        marker[random.random(lines) < missing] = -127
    ids = [f"L{line}" for line in range(lines)]
    to_bed(folder / "blocks.bed", calls.T, {"iid": ids})
    trait = genetic + random.normal(0, genetic.std(), lines)
    pd.DataFrame({"id": ids, "height": trait}).to_csv(folder / "trait.csv", index=False)
    return ["--genotypes", folder / "blocks.bed", "--phenotypes", folder / "trait.csv"]


def many_kept_markers():
    with tempfile.TemporaryDirectory() as name:
        command = ["evaluate", *write_blocks(Path(name), 5000, 100_000), "--model=nd-lr", "-q", "--no-report", "-j2"]
        work = "`nd-lr`, 5,000 x 100,000 in unlinked blocks of 50, two cores"
        return [against_release(work, [*command, "-o", Path(name) / "out"])]
