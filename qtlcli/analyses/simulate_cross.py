"""`simulate cross`: input files with known loci, and a config that reads them."""

from collections.abc import Iterator
from functools import partial

import msgspec
import numpy as np

from qtlcli.analyses.job import Job
from qtlcli.analyses.result import FolderResult
from qtlcli.io.genotypes.formats.raw import check_size
from qtlcli.memory import require_memory
from qtlcli.simulate.cross import SimulatedCross, simulate_cross

OUTPUTS = ("genotypes.csv", "phenotypes.csv", "map.csv", "truth.csv", "config.yaml")
_CONFIG = """\
# SIMULATED data, made by `qtlcli simulate cross --seed {seed}`. truth.csv lists the real loci.
# {settings}
data:
  genotypes: genotypes.csv
  phenotypes: phenotypes.csv
  map: map.csv
seed: 1
note: These data are simulated.
"""


def simulate(job: Job) -> FolderResult:
    options, seed = job.settings.cross, job.settings.seed
    check_size("The simulation", options.lines, options.markers)
    require_memory(
        options.lines * (3.0 * options.markers + 100 * options.traits * options.environments), "Simulate fewer."
    )
    cross = simulate_cross(options, seed)
    described = ", ".join(f"{key}: {value}" for key, value in msgspec.structs.asdict(options).items())
    config = _CONFIG.format(seed=seed, settings=described)
    contents = partial(_genotype_rows, cross), cross.phenotypes, cross.map.reset_index(drop=True), cross.truth, config
    return job.simulated("simulate cross", dict(zip(OUTPUTS, contents)))


def _genotype_rows(cross: SimulatedCross) -> Iterator[bytes]:
    yield ",".join(["id", *cross.map["marker"]]).encode() + b"\n"
    cells = np.frombuffer(b",A,H,B,-", np.uint16)
    for name, dosages in zip(cross.ids, cross.dosages):
        yield name.encode() + cells[dosages].tobytes() + b"\n"
