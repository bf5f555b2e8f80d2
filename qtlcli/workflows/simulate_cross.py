"""`simulate cross`: input files with known loci, and a config that reads them."""

import logging
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np

from qtlcli.config import Settings
from qtlcli.io.genotypes.formats.raw import check_size
from qtlcli.io.results.csv_out import csv_bytes
from qtlcli.io.results.folder import claim_folder
from qtlcli.memory import require_memory
from qtlcli.simulate.cross import SimulatedCross, simulate_cross

log = logging.getLogger(__name__)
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


def run(settings: Settings) -> None:
    options, path = settings.cross, Path(settings.out or "simulated")
    check_size("The simulation", options.lines, options.markers)
    require_memory(
        options.lines * (3.0 * options.markers + 100 * options.traits * options.environments), "Simulate fewer."
    )
    with claim_folder(path, "simulate cross", []) as folder:
        folder.check(["genotypes.csv", "phenotypes.csv", "map.csv", "truth.csv", "config.yaml"])
        cross = simulate_cross(options, settings.seed)
        described = ", ".join(f"{key}: {value}" for key, value in msgspec.structs.asdict(options).items())
        folder.publish({
            "genotypes.csv": _genotype_rows(cross),
            "phenotypes.csv": csv_bytes(cross.phenotypes),
            "map.csv": csv_bytes(cross.map),
            "truth.csv": csv_bytes(cross.truth),
            "config.yaml": _CONFIG.format(seed=settings.seed, settings=described).encode(),
        })  # fmt: skip
    log.info("Wrote %s. Next: qtlcli evaluate -c %s", path, path / "config.yaml")


def _genotype_rows(cross: SimulatedCross) -> Iterator[bytes]:
    yield ",".join(["id", *cross.map["marker"]]).encode() + b"\n"
    cells = np.frombuffer(b",A,H,B,-", np.uint16)
    for name, dosages in zip(cross.ids, cross.dosages):
        yield name.encode() + cells[dosages].tobytes() + b"\n"
